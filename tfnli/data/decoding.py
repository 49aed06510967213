"""From bytes to lines of text, in the encodings that people's programs save."""

import codecs
import io
import logging
import re
from collections.abc import Generator, Iterator
from typing import Any

from tfnli.data.limits import MAX_ROW_CHARACTERS
from tfnli.errors import UserError

logger = logging.getLogger(__name__)

_MARKS = (  # UTF-32's little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_UNDECODED = re.compile("[\udc80-\udcff]")
# What Cyrillic, Asian or Mac Roman text turns into when it is read as Windows-1252.
_GARBLED = re.compile(
    r"[À-ÿ]{4}|[^\x00-\x7f]{6}|[a-z][À-ÖØ-ÞŽŠŒŸ]|[a-z][ˆ‡‰ƒ][a-z]|[\udc80-\udcff]"
)


def decode_lines(
    stream: Any, name: str, encoding: str | None, facts: dict[str, str]
) -> Generator[str, None, None]:
    """Yield lines with their own endings, and record the encoding in `facts`.

    A line above the row limit comes in pieces. Bytes that cannot be decoded become lone
    surrogates, so that they spoil only their own row.
    """
    stated = encoding or _evident_encoding(stream.peek(64)[:64], name)
    facts["encoding"] = stated or "utf-8"
    text = io.TextIOWrapper(stream, stated or "utf-8", errors="surrogateescape", newline="")
    try:
        # Files that were joined with `cat` have a byte-order mark at the start of each part.
        pieces = iter(lambda: text.readline(MAX_ROW_CHARACTERS + 2), "")
        lines = (piece.removeprefix("\ufeff") for piece in pieces)
        yield from lines if stated else _repair_windows_text(lines, name, facts)
    except UnicodeError as error:
        raise UserError(
            f"{name} is not valid {facts['encoding']} ({error}).\n"
            "Name its encoding with --encoding, or save it again as UTF-8."
        ) from None
    finally:
        if not text.closed:
            text.detach()  # or it would close standard input


def _evident_encoding(start: bytes, name: str) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if b"\0" not in start:
        return None
    # In UTF-16, every other byte of English text is zero.
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if min(even, odd) == 0 and max(even, odd) >= len(start) // 4:
        return "utf-16-le" if odd else "utf-16-be"
    raise UserError(f"{name} is not text. Save the pairs as CSV, TSV, JSON, Parquet or xlsx.")


def _repair_windows_text(lines: Iterator[str], name: str, facts: dict[str, str]) -> Iterator[str]:
    """Read as Windows-1252 a file whose first characters beyond ASCII are not UTF-8."""
    for number, line in enumerate(lines, 1):
        if line.isascii():
            yield line
            continue
        undecoded = _UNDECODED.search(line)
        # Valid UTF-8 is hardly ever an accident, so bad bytes beside or below it are damage.
        if facts["encoding"] == "utf-8" and not _UNDECODED.sub("", line).isascii():
            yield line
            yield from lines
            return
        if not undecoded:  # a UTF-8 line among Windows ones
            yield line
            continue
        line = line.encode("utf-8", "surrogateescape").decode("cp1252", "surrogateescape")
        if garbled := _GARBLED.search(line):
            raise UserError(
                f"{name}, line {number}: not UTF-8, and as Windows-1252 it would read "
                f"{_around(line, garbled.start())!r}.\nName the encoding, as in --encoding=cp1252, "
                "mac_roman, cp1251 or shift_jis, or save the file as UTF-8."
            )
        if facts["encoding"] == "utf-8":
            facts["encoding"] = "cp1252"
            logger.warning(
                f"{name}, line {number}: not UTF-8, so read as Windows-1252: "
                f"{_around(line, undecoded.start())!r}. If that is wrong, set --encoding."
            )
        yield line


def _around(line: str, position: int) -> str:
    return line[max(0, position - 15) : position + 15].strip()
