"""Read word vectors from GloVe's and word2vec's text files. Needs no TensorFlow."""

import collections
import functools
import gzip
import hashlib
import io
import itertools
import json
import logging
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfnli.cache import cached
from tfnli.errors import UserError, named
from tfnli.progress import progress_bar

logger = logging.getLogger(__name__)

_LINES_TO_FIND_WIDTH = 50
_FORM = "Each line is a word and its numbers, with spaces between them, as in 'cat 0.12 -0.5'."
_OTHER_FORMATS = (
    " If the file is UTF-16 or in word2vec's binary format, save it as UTF-8 text. "
    "Is it a zip archive? Unpack it, and name the text file inside."
)


class Vectors(NamedTuple):
    """Words, and their rows in `table`. Several words may share a row."""

    rows: dict[str, int]
    table: np.ndarray


def read_vectors(path: Path, wanted: Collection[str], num_first: int) -> Vectors:
    """The file's first `num_first` vectors, and those of the `wanted` words. All lines are checked.

    A key may hold spaces, as some of glove.840B's do. The file may be gzipped. It is parsed once,
    and then found in the cache by its contents.
    """
    if not path.is_file():
        raise UserError(
            f"no file of word vectors at {path}. Give one as {named('encoder', 'vectors:FILE')}. "
            "The papers use glove.840B.300d.txt, from https://nlp.stanford.edu/projects/glove/."
        )
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    entry = cached("vectors", [digest], functools.partial(_write_parsed, path))
    lines = json.loads((entry / "words.json").read_bytes())
    table = np.memmap(entry / "table", np.float32, "r").reshape(len(lines), -1)

    rows: dict[str, int] = {}
    repeated = []
    for row, (word, number) in enumerate(lines):
        if word in rows:
            repeated.append(f"{word!r}, line {number}")
        elif len(rows) < num_first or word in wanted:
            rows[word] = row
    if repeated:
        logger.warning(
            "%s: %d lines repeat a word, which keeps its first vector (the first: %s)",
            *(path, len(repeated), repeated[0]),
        )
    logger.info("%s has %s vectors of %d numbers", path, f"{len(table):,}", table.shape[1])
    return Vectors(dict(zip(rows, itertools.count())), np.asarray(table[list(rows.values())]))


def _write_parsed(path: Path, folder: Path) -> None:
    """Write every vector in `path` as float32, and each one's word and line."""
    lines = _lines(path)
    first = list(itertools.islice(lines, _LINES_TO_FIND_WIDTH))
    promised, width = _header(first) or (None, 0)
    first = first[promised is not None :]
    if not first:
        raise UserError(f"{path} holds no vectors. {_FORM}")
    width = width or collections.Counter(_count_numbers(x) for _, x in first).most_common(1)[0][0]

    words: list[tuple[str, int]] = []
    folder.mkdir()
    with (folder / "table").open("wb") as table:
        for number, line in itertools.chain(first, lines):
            try:
                word, vector = _parse(line, width)
            except UserError as error:
                hint = "" if words else _OTHER_FORMATS
                raise UserError(f"{path}, line {number}: {error}{hint}") from None
            words.append((word, number))
            table.write(vector.data)
    if promised not in (None, len(words)):
        raise UserError(
            f"{path}, line 1: it announces {promised:,} vectors, and the file has {len(words):,}. "
            "Download the file again or, if you cut it yourself, correct or remove this line."
        )
    (folder / "words.json").write_text(json.dumps(words), "ascii")


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Bytes, since only ASCII white space separates: keys hold no-break spaces and the like."""
    number, size = 0, path.stat().st_size
    bar = progress_bar(desc=f"reading {path.name}", total=size, unit="B", unit_scale=True, delay=2)
    with bar, path.open("rb") as raw:
        unpacked = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            with io.TextIOWrapper(unpacked, "utf-8-sig", "surrogateescape") as text:
                for number, line in enumerate(text, 1):
                    bar.update(raw.tell() - bar.n)
                    if (data := line.encode("utf-8", "surrogateescape")).strip():
                        yield number, data.removesuffix(b"\n")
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
