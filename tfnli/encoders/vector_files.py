"""Read word vectors from GloVe's and word2vec's text files. Needs no TensorFlow."""

import codecs
import collections
import gzip
import itertools
import logging
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfnli.errors import UserError

logger = logging.getLogger(__name__)

_LINES_TO_FIND_WIDTH = 50
_FORM = "Each line is a word and its numbers, with spaces between them, as in 'cat 0.12 -0.5'."
_OTHER_FORMATS = {
    b"PK\x03\x04": "is a zip archive. Unpack it, and name the text file inside.",
    codecs.BOM_UTF16_LE: "is UTF-16. Save it as UTF-8.",
    codecs.BOM_UTF16_BE: "is UTF-16. Save it as UTF-8.",
}


class Vectors(NamedTuple):
    """Words, and their rows in `table`. Several words may share a row."""

    rows: dict[str, int]
    table: np.ndarray


def read_vectors(path: Path, wanted: Collection[str], num_first: int) -> Vectors:
    """The file's first `num_first` vectors, and those of the `wanted` words. All lines are checked.

    A key may hold spaces, as some of glove.840B's do. The file may be gzipped.
    """
    lines = _lines(path)
    first = list(itertools.islice(lines, _LINES_TO_FIND_WIDTH))
    promised, width = _header(first) or (None, 0)
    first = first[promised is not None :]
    if not first:
        raise UserError(f"{path} holds no vectors. {_FORM}")
    width = width or collections.Counter(_count_numbers(x) for _, x in first).most_common(1)[0][0]

    rows: dict[str, int] = {}
    table: list[np.ndarray] = []
    count, repeated = 0, []
    for count, (number, line) in enumerate(itertools.chain(first, lines), 1):
        try:
            word, vector = _parse(line, width)
        except UserError as error:
            hint = " If this is word2vec's binary format, save it as text." * bool(promised)
            raise UserError(f"{path}, line {number}: {error}{hint * (count == 1)}") from None
        if word in rows:
            repeated.append(f"{word!r}, line {number}")
        elif len(table) < num_first or word in wanted:
            rows[word] = len(table)
            table.append(vector)
    if promised not in (None, count):
        raise UserError(
            f"{path}, line 1: it announces {promised:,} vectors, and the file has {count:,}. "
            "Download the file again or, if you cut it yourself, correct or remove this line."
        )
    if repeated:
        logger.warning(
            "%s: %d lines repeat a word, which keeps its first vector (the first: %s)",
            *(path, len(repeated), repeated[0]),
        )
    logger.info("%s has %s vectors of %d numbers", path, f"{count:,}", width)
    return Vectors(rows, np.array(table, np.float32).reshape(-1, width))


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Bytes, since only ASCII white space separates: keys hold no-break spaces and the like."""
    if not path.is_file():
        raise UserError(
            f"no file of word vectors at {path}. Give one as --encoder=vectors:FILE. The papers "
            "use glove.840B.300d.txt, from https://nlp.stanford.edu/projects/glove/."
        )
    number = 0
    with path.open("rb") as raw:
        start = raw.peek(4)
        for magic, advice in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise UserError(f"{path} {advice}")
        try:
            for chunk in gzip.open(raw) if start.startswith(b"\x1f\x8b") else raw:  # noqa: SIM115
                for line in chunk.splitlines():  # a lone CR ends a line too
                    number += 1
                    if (text := line.removeprefix(codecs.BOM_UTF8)).strip():
                        yield number, text
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(
                f"{path} is damaged after line {number} ({error}). Download it again."
            ) from None


def _header(first: list[tuple[int, bytes]]) -> tuple[int, int] | None:
    """word2vec's first line: the number of vectors, and their width."""
    fields = first[0][1].split() if first else []
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        return int(fields[0]), int(fields[1])
    return None


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _count_numbers(line: bytes) -> int:
    return sum(1 for _ in itertools.takewhile(_is_number, reversed(line.split()[1:])))


def _parse(line: bytes, width: int) -> tuple[str, np.ndarray]:
    key, *fields = line.rsplit(None, width)
    if line[:1].isspace() and len(fields) == width - 1 and _is_number(key):
        key, fields = b" ", [key, *fields]  # the word is itself white space
    if not width:
        raise UserError(f"it does not end in numbers. {_FORM}")
    found, rest = len(fields), key.split()[1:]
    # "route 66" is a key. A last part that is written like the numbers is one of them.
    if rest and _is_number(rest[-1]) and (b"." in rest[-1] or b"." not in b"".join(fields)):
        found = _count_numbers(line)
    if found != width:
        raise UserError(
            f"{found} numbers, where the file's vectors have {width}. Correct or remove the line."
        )
    try:
        with np.errstate(over="ignore"):
            vector = np.array(list(map(float, fields)), np.float32)
    except ValueError:
        wrong = next(field for field in fields if not _is_number(field)).decode(errors="replace")
        raise UserError(f"{wrong[:30]!r} stands where a number should. {_FORM}") from None
    if not np.isfinite(vector).all():
        raise UserError("a number is infinite or nan. Correct or remove the line.")
    try:
        return key.strip().decode() or " ", vector
    except UnicodeDecodeError:
        raise UserError(f"the word {key[:30]!r} is not UTF-8. Save the file as UTF-8.") from None
