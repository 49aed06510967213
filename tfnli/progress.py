"""Progress bars that suit a terminal and a log file alike."""

import sys
from typing import Any

from tqdm import tqdm


def redraw_interval() -> float:
    """Seconds between two drawings of a bar. A log file keeps every one of them."""
    return 0.5 if sys.stderr.isatty() else 20


def progress_bar(*arguments: Any, **options: Any) -> tqdm:
    """A `tqdm` that is redrawn seldom unless a terminal shows it."""
    return tqdm(*arguments, mininterval=redraw_interval(), maxinterval=60, **options)
