"""Progress bars that suit a terminal and a log file alike."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(*arguments: Any, **options: Any) -> tqdm:
    """A `tqdm` that is redrawn seldom unless a terminal shows it: a log keeps every drawing."""
    seconds = 0.5 if sys.stderr.isatty() else 20
    return tqdm(*arguments, mininterval=seconds, maxinterval=60, **options)
