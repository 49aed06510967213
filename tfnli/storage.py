"""Where caches live, and how a file or folder appears whole or not at all."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfnli.errors import UserError


def cache_dir(name: str) -> Path:
    """A folder under TFNLI_CACHE_DIR (default ~/.cache/tfnli). It is safe to delete."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("TFNLI_CACHE_DIR") or user_cache / "tfnli") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`. What is written there becomes `path` on success."""
    staging = path.with_name(f".staged-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield staging
        for file in staging.rglob("*") if staging.is_dir() else [staging]:
            if file.is_file():
                with file.open("rb+") as handle:
                    os.fsync(handle.fileno())
        staging.replace(path)
    finally:
        remove(staging)


def remove_staged(folder: Path) -> None:
    """Clear what a killed process left half-written in `folder`."""
    for path in folder.glob(".staged-*"):
        remove(path)


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: Any, *, indent: int | None = 2) -> None:
    """Replace `path` with `value`, whole or not at all."""
    with staged(path) as staging:
        staging.write_text(json.dumps(value, indent=indent) + "\n", "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in `path`."""
    try:
        value = json.loads(path.read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise UserError(
            f"{path} is missing or damaged ({error}). Restore it from a copy."
        ) from None
    if not isinstance(value, dict):
        raise UserError(f"{path} does not hold a JSON object. Restore it from a copy.")
    return value
