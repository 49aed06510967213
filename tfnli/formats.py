"""The version of the run directory's and the export's layout."""

from pathlib import Path
from typing import Any

import tfnli
from tfnli.errors import UserError

FORMAT_VERSION = 1
EXPORT_FILE = "assets.extra/tfnli.json"  # where an export states it


def header() -> dict[str, Any]:
    """What every description begins with."""
    return {"format_version": FORMAT_VERSION, "tfnli": tfnli.__version__}


def check_format(description: dict[str, Any], path: Path) -> None:
    """Refuse what a later release wrote, rather than misread it."""
    version = description.get("format_version")
    if not isinstance(version, int):
        raise UserError(f"{path} has no format_version, so tfnli did not write it.")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this tfnli reads up to {FORMAT_VERSION}. "
            "Upgrade tfnli."
        )
