"""Standard input and other pipes, which can be read only once."""

import io
from collections.abc import Callable
from typing import Any


class Pipe:
    """A stream whose start can be read again."""

    def __init__(self, stream: Any, *, owned: bool = True) -> None:
        self._stream = stream
        self._owned = owned
        self._start = bytearray()

    def from_start(self, *, keep: bool) -> io.BufferedReader:
        """A reader of all the bytes. With `keep`, those that it takes are there for the next."""
        again = io.BytesIO(self._start)

        def read(size: int) -> bytes:
            if data := again.read(size):
                return data
            data = self._stream.read1(size)
            if keep:
                self._start += data
            return data

        return io.BufferedReader(Bytes(read))

    def close(self) -> None:
        """Close the stream, unless it is the process's own."""
        if self._owned:
            self._stream.close()


class Bytes(io.RawIOBase):
    """A function that returns up to so many bytes, as a stream."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
