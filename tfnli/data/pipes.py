"""Standard input and other pipes, which can be read only once and may keep a reader waiting."""

import io
import queue
import select
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

_Item = TypeVar("_Item")

_BLOCK = 2**16
_SHORTEST_READ = 64  # what is needed to tell a format and an encoding
_MOMENT = 0.05  # seconds for which a batch waits for more rows
_PATIENCE = 0.5  # and for which a guess at the layout waits for more lines
_END = object()


class Pipe(io.RawIOBase):
    """A stream whose start can be read again, and which knows when it would have to wait."""

    def __init__(self, stream: Any) -> None:
        self._keep = False
        self.stream = stream
        self._data = bytearray()
        self._position = 0

    def readable(self) -> bool:
        """Always."""
        return True

    def rewind(self, *, keep: bool) -> None:
        """Go back to the start. With `keep`, that can be done once more."""
        self._position, self._keep = 0, keep

    def arriving(self, lines: Iterator[_Item]) -> Iterator[_Item]:
        """Those of `lines`, which are read from this pipe, that are there or come soon."""
        deadline = time.monotonic() + _PATIENCE
        while not self._is_idle(max(deadline - time.monotonic(), 0)):
            if (line := next(lines, None)) is None:
                return
            yield line

    def _is_idle(self, seconds: float | None) -> bool:
        """Whether nothing is left to read, even after waiting so long."""
        if self._position < len(self._data):
            return False
        try:
            return not select.select([self.stream], [], [], seconds)[0]
        except (OSError, ValueError):  # it is in memory
            return False

    def readinto(self, buffer: Any) -> int:
        """Give a line at a time, so that none waits unseen in the buffer of a reader above."""
        if self._position == len(self._data):
            if not self._keep:
                self._data, self._position = bytearray(), 0
            self._is_idle(None)  # Python cannot exit while a thread waits inside sys.stdin
            self._data += self.stream.read1(_BLOCK)
        start, most = self._position, min(self._position + len(buffer), len(self._data))
        self._position = self._data.find(b"\n", start + _SHORTEST_READ - 1, most) + 1 or most
        buffer[: self._position - start] = self._data[start : self._position]
        return self._position - start


class Arrivals(Generic[_Item]):
    """Takes in items in the background, so that those which have come need not wait for more."""

    def __init__(self, items: Iterable[_Item], most: int) -> None:
        """No more than `most` items are held."""
        self._queue: queue.Queue[Any] = queue.Queue(most)
        self._ended = False
        self._error: Exception | None = None
        threading.Thread(target=self._receive, args=(items,), daemon=True).start()

    def now(self) -> Iterator[_Item]:
        """Wait for one item, then yield it and those that are there or come within a moment."""
        deadline = None
        while not self._ended:
            try:
                item = self._queue.get(timeout=deadline and max(deadline - time.monotonic(), 0))
            except queue.Empty:
                return
            self._ended = item is _END
            if not self._ended:
                deadline = deadline or time.monotonic() + _MOMENT
                yield item
        if self._error and deadline is None:  # not before the items above it are answered
            raise self._error

    def _receive(self, items: Iterable[_Item]) -> None:
        try:
            for item in items:
                self._queue.put(item)
        except Exception as error:
            self._error = error
        self._queue.put(_END)
