"""Rows that can be gone through again and again, however many they are and wherever from."""

import itertools
import pickle
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")

_BYTES_IN_MEMORY = 1 << 20
_ITEMS_PER_BLOCK = 256


class OnDisk(Collection[_Item]):
    """A copy of `items` in a temporary file, which goes when this object does."""

    def __init__(self, items: Iterable[_Item]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts, self._count = [], 0
        for block in in_blocks(items, _ITEMS_PER_BLOCK):
            self._starts.append(self._file.tell())
            self._count += len(block)
            pickle.dump(block, self._file)

    def __iter__(self) -> Iterator[_Item]:
        for start in self._starts:
            self._file.seek(start)
            yield from pickle.load(self._file)

    def __len__(self) -> int:
        return self._count

    def __contains__(self, item: object) -> bool:
        return any(item == each for each in self)


def in_blocks(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Lists of `size` items; the last may be shorter."""
    remaining = iter(items)
    while block := list(itertools.islice(remaining, size)):
        yield block
