"""Where caches live, and how a file or folder appears whole or not at all."""

import contextlib
import errno
import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfnli.errors import UserError

_STAGED = ".staged-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_dir(name: str) -> Path:
    """A folder under TFNLI_CACHE_DIR (default ~/.cache/tfnli). It is safe to delete."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("TFNLI_CACHE_DIR") or user_cache / "tfnli") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`. What is written there becomes `path` on success."""
    with staging_folder(path.parent, shown_as=path) as folder:
        staging = folder / path.name
        yield staging
        for file in staging.rglob("*") if staging.is_dir() else [staging]:
            if file.is_file():
                with file.open("rb+") as handle:
                    os.fsync(handle.fileno())
        staging.replace(path)


@contextlib.contextmanager
def staging_folder(parent: Path, *, shown_as: Path | None = None) -> Iterator[Path]:
    """Yield an empty hidden folder in `parent`, which is removed unless the block renames it.

    What killed writers left in `parent` is cleared first. Errors name `shown_as`, or `parent`.
    """
    remove_staged(parent)
    folder = parent / f"{_STAGED}{uuid.uuid4().hex[:12]}"
    with naming(shown_as or parent, hidden=folder), contextlib.ExitStack() as stack:
        stack.callback(remove, folder)
        while not folder.exists():  # another writer may clear it before it is locked
            folder.mkdir()
            with contextlib.suppress(OSError):  # or the file system has no locks
                stack.enter_context(_locked(folder, fcntl.LOCK_SH))
        yield folder


def remove_staged(folder: Path) -> None:
    """Clear what killed processes left half-written in `folder`. A live one holds a lock."""
    for path in folder.glob(f"{_STAGED}*"):
        with contextlib.suppress(OSError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            remove(path)


@contextlib.contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def naming(path: Path, *, hidden: Path) -> Iterator[None]:
    """Have a failure to write `hidden`, or a full disk, name `path`, which the user knows."""
    try:
        yield
    except Exception as error:  # TensorFlow, safetensors and h5py each have their own kinds
        text = str(error)
        code = next((code for code in _NO_ROOM if os.strerror(code) in text), None)
        if hidden.name not in text and (code is None or getattr(error, "filename", None)):
            raise
        if isinstance(error, OSError) and error.errno in errno.errorcode:
            code = error.errno
        if code and not isinstance(error, UserError):
            raise OSError(code, os.strerror(code), str(path)) from None
        text = text.replace(str(hidden / path.name), str(path)).replace(str(hidden), str(path))
        raise (UserError if isinstance(error, UserError) else OSError)(text) from None


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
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
