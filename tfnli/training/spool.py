"""Labelled pairs on disk, so that a data set of any size, or stdin, can be read more than once."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

from tfnli.data import Pair
from tfnli.storage import cache_dir


def scratch_file() -> IO[bytes]:
    """A file that vanishes with the process. Not in /tmp, which is often memory."""
    return tempfile.TemporaryFile(dir=cache_dir("scratch"))


class Spool:
    """A copy of `pairs`, without their other fields. One reader may go through it at a time."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._file, self._count = scratch_file(), 0
        for pair in pairs:
            line = json.dumps([pair.premise, pair.hypothesis, pair.label, pair.place])
            self._file.write(f"{line}\n".encode())
            self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Pair]:
        self._file.seek(0)
        for line in self._file:
            premise, hypothesis, label, place = json.loads(line)
            yield Pair(premise, hypothesis, label, place=place)

    def close(self) -> None:
        """Free the disk."""
        self._file.close()
