"""The one cache: what is slow to compute, kept on disk under a key and within a size limit."""

import contextlib
import hashlib
import os
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tfnli.errors import UserError
from tfnli.storage import cache_dir, remove

_DEFAULT_GIGABYTES = 20
_BLOCK = 2**22
_ABANDONED_SECONDS = 24 * 3600  # an entry that is still unfinished by then lost its writer


def cached(kind: str, key: Iterable[Any], write: Callable[[Path], object]) -> Path:
    """The entry for `key`. If it is missing or damaged, `write` makes it, as a file or a folder.

    Args:
        kind: a word that says what such entries hold.
        key: all that the contents depend on, as strings, bytes or contiguous arrays.
    """
    name = _name(kind, key)
    return _find(name) or _add(name, write)


def find(kind: str, key: Iterable[Any]) -> Path | None:
    """The entry for `key`, if it is there and whole."""
    return _find(_name(kind, key))


def _name(kind: str, key: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for part in key:
        data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
        digest.update(hashlib.sha256(data).digest())
    return f"{kind}-{digest.hexdigest()[:32]}"


def _find(name: str) -> Path | None:
    for path in cache_dir("entries").glob(f"{name}.*"):
        with contextlib.suppress(FileNotFoundError):  # another process has just pruned it
            if path.suffix == f".{_checksum(path)}":
                os.utime(path)
                return path
            remove(path)
    return None


def _add(name: str, write: Callable[[Path], object]) -> Path:
    folder, limit = cache_dir("entries"), _limit()
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as private:
        new = Path(private) / name
        write(new)
        # The checksum is a part of the name, so that one rename publishes both.
        path = folder / f"{name}.{_checksum(new)}"
        if not path.exists():
            new.replace(path)
    _prune(folder, limit, keep=path)
    return path


def _files(entry: Path) -> list[Path]:
    return sorted(filter(Path.is_file, entry.rglob("*"))) if entry.is_dir() else [entry]


def _checksum(entry: Path) -> str:
    value = 0
    for path in _files(entry):
        with path.open("rb") as file:
            while block := file.read(_BLOCK):
                value = zlib.crc32(block, value)
    return f"{value:08x}"


def _limit() -> float:
    text = os.environ.get("TFNLI_CACHE_GB") or str(_DEFAULT_GIGABYTES)
    try:
        return float(text) * 1e9
    except ValueError:
        raise UserError(f"TFNLI_CACHE_GB={text}: give a number of gigabytes, such as 5.") from None


def _prune(folder: Path, limit: float, *, keep: Path) -> None:
    """Remove the entries that were used longest ago, until the rest fit."""
    entries = []
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            used = path.stat().st_mtime
            if not path.name.startswith("."):
                entries.append((used, sum(file.stat().st_size for file in _files(path)), path))
            elif used < time.time() - _ABANDONED_SECONDS:
                remove(path)
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total > limit and path != keep:
            total -= size
            with contextlib.suppress(FileNotFoundError):
                remove(path)
