"""A text as headings, list items, table rows and paragraphs, with wrapped lines joined."""

import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tfnli.tasks.verify.markup import parser, plain, without_marks

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_MARKER = re.compile(
    r"(?:[-*+–—]\s+(?:\[[ xX]\]\s+)?|[•◦▪▫●○■‣·\uf0b7]\s*"
    r"|(?P<number>(?:\d{1,3}(?:\.\d{1,2})*[.)]|\(?(?:[a-z]|[ivx]{2,4}|\d{1,2})\)|Step \d+[:.])\s+"
    r"|[a-h]\.\s+(?![a-z]\.)))"
)
_DECORATION = re.compile(r"[\W_]*|(?:```|~~~)\s*\w*")
_GAP = re.compile(" {2,}")
_PAGE_NUMBER = re.compile(r"(?i)page \d+(?: of \d+)?|[-–] ?\d+ ?[-–]")
_ENDED = re.compile(r"""[.!?:。！？]["'”’)\]_]*\s*$""")
_UNFINISHED = re.compile(
    r"(?:[,(&]|\w[-‐\u00ad]|\b(?:a|an|the|of|to|for|with|without|from|by|at|in|on|and|or|than|that"
    r"|within|under|over|after|before|until|per|unless|except|about|between|only|next"
    r"|as|if|is|are|was|were|be|not|never|no|must|may|shall|can|cannot|will|your|its|their|NOT))$"
)
KEY = re.compile(
    r"[*_]{0,2}(\w[^\s:.,!?]*(?: [^\s:.,!?]+){0,3}?)[*_]{0,2}:(?!\d|//)[*_]{0,2}\s*(?=\S)"
)
_SALUTATION = re.compile(r"(?i)(?:hi|hello|dear|\w+ regards|regards|thanks)\b.{0,30},")
_FULL_LINE = 0.75  # of the widest line nearby: a shorter one was ended on purpose
_NARROWEST_PAGE, _WIDEST_PAGE = 30, 140  # in characters
_MOST_CELL_WORDS = 5  # in the header of a table that is not markdown's
_SAYS_NOTHING = frozenset(["", "value", "details", "detail", "description", "specification"])


@dataclass(frozen=True)
class Line:
    """A stretch of text with one role. `start` is after its bullet or its number.

    Attributes:
        level: a heading's level, or else the indentation.
        opens: whether a blank line comes before it.
        wording: a row's cells, each with the name of its column.
    """

    start: int
    end: int
    kind: Literal["text", "bullet", "step", "heading", "row"] = "text"
    level: int = 0
    opens: bool = False
    wording: str = ""


def has_ended(text: str) -> bool:
    """Whether a text ends in a stop or a colon, whatever marks follow it."""
    return bool(_ENDED.search(without_marks(text[-120:])))


def read_lines(text: str) -> list[Line]:
    """The lines that have words, in order."""
    lines = list(_with_roles(text))
    joined: list[Line] = []
    for n, line in enumerate(lines):
        if n and _wraps(text, joined[-1], lines[n - 1], line, lines[max(n - 4, 0) : n + 3]):
            joined[-1] = dataclasses.replace(joined[-1], end=line.end)
        else:
            joined.append(line)
    return joined


def without_page_numbers(text: str) -> str:
    """A text of the same length, in which no page number interrupts a sentence."""
    return _LINE.sub(
        lambda line: (
            " " * len(line[1]) + line[0][len(line[1]) :]
            if _PAGE_NUMBER.fullmatch(line[1].strip())
            else line[0]
        ),
        text,
    )


def _with_roles(text: str) -> Iterator[Line]:
    found = list(_LINE.finditer(text))
    sources = [line[1] for line in found]
    headings, items, rows = _markdown_roles(sources)
    rows = dict(_delimited_rows(sources)) | rows
    opens, after_item_or_stop = True, True
    for n, source in enumerate(sources):
        words = source.strip()
        if _DECORATION.fullmatch(words) or rows.get(n) == "":
            opens = True
            continue
        end = found[n].start() + len(source.rstrip())
        line = Line(end - len(words), end, "text", len(source) - len(source.lstrip()), opens)
        marker = _MARKER.match(words)
        if n in rows:
            line = dataclasses.replace(line, kind="row", wording=rows[n])
        elif n in headings:
            start = end - len(words.lstrip("# "))
            line = dataclasses.replace(line, start=start, kind="heading", level=headings[n])
        elif marker and (n in items or opens or after_item_or_stop or not marker["number"]):
            kind: Literal["step", "bullet"] = "step" if re.search(r"\d", marker[0]) else "bullet"
            line = dataclasses.replace(line, start=line.start + marker.end(), kind=kind)
        opens, after_item_or_stop = False, line.kind != "text" or has_ended(words)
        yield line


def _markdown_roles(sources: Sequence[str]) -> tuple[dict[int, int], set[int], dict[int, str]]:
    """By line: the levels of headings, the starts of items, and the wording of rows."""
    tokens: list = []
    parser().block.parse("\n".join(sources), parser(), {}, tokens)
    headings, items, rows = {}, set(), {}
    header: list[str] = []
    cells: list[str] = []
    row = 0
    for n, token in enumerate(tokens):
        if token.type == "heading_open" and token.map[1] - token.map[0] <= 2:
            # A sentence above a rule is no heading, though markdown takes it for one.
            if token.markup[0] == "#" or not has_ended(sources[token.map[0]]):
                headings[token.map[0]] = int(token.tag[1])
        elif token.type == "list_item_open":
            items.add(token.map[0])
        elif token.type == "table_open":
            header = []
        elif token.type == "tr_open":
            cells, row = [], token.map[0]
        elif token.type == "inline" and tokens[n - 1].type in ("th_open", "td_open"):
            cells.append(plain(token.content))
        elif token.type == "tr_close" and "|" in sources[row]:
            rows[row] = _worded(header, cells) if header else ""
            header = header or cells
    return headings, items, rows


def _delimited_rows(sources: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Tables of spaces, commas, tabs or bars: lines with as many cells as a header of names."""
    for delimiter in ("  ", ",", "\t", "|"):
        table = enumerate(_cells(source, delimiter) for source in sources)
        for width, group in itertools.groupby(table, key=lambda row: len(row[1])):
            (first, header), *rows = group
            names = all(len(x.split()) <= _MOST_CELL_WORDS and not has_ended(x) for x in header)
            if width < 2 or not rows or not names:
                continue
            if delimiter == "," and (
                ", " in sources[first] or re.search(r"\d,\d{3}", sources[first])
            ):
                continue  # prose
            lines = sources[first : first + len(rows) + 1]
            if delimiter == "  " and not _are_columns(lines):
                continue
            if width == 2 and (delimiter != "," or re.search(r"\d", header[1])):
                # Keys and values, unless the first line is a header: it is read as a row too.
                yield from ((n, _worded(["", ""], cells)) for n, cells in [(first, header), *rows])
            else:
                yield first, ""
                yield from ((n, _worded(header, cells)) for n, cells in rows)


def _cells(source: str, delimiter: str) -> list[str]:
    if delimiter not in source.strip() or len(source) > 2000 or _MARKER.match(source.strip()):
        return []
    if delimiter == "  ":
        return _GAP.split(source.strip())
    return next(csv.reader([source.strip(" ").strip("|")], delimiter=delimiter))


def _are_columns(lines: Sequence[str]) -> bool:
    """Justified prose has wide gaps too, but not one below another."""
    gaps = [list(_GAP.finditer(line.rstrip(), len(line) - len(line.lstrip()))) for line in lines]
    return any(len(gap[0]) > 2 for line in gaps for gap in line) and all(
        max(gap.start() for gap in column) < min(gap.end() for gap in column)
        for column in zip(*gaps, strict=False)
    )


def _worded(header: Sequence[str], cells: Sequence[str]) -> str:
    """ "Row name: Column: value; Column: value." A row's number is given its column's name."""
    name, *values = (cell.strip() for cell in cells)
    marks = {"✓": "yes", "✔": "yes", "✅": "yes", "✗": "no", "✘": "no", "❌": "no"}
    parts = [
        f"{column.strip()}: " * (column.strip().lower() not in _SAYS_NOTHING)
        + marks.get(value.rstrip("\ufe0f"), value)
        for column, value in zip(header[1:], values, strict=True)
        if value.strip("-–—")
    ]
    if not any(map(str.isalpha, name)) and name:
        name = f"{header[0].strip()} {name}".strip()
    return ": ".join(filter(None, [name, "; ".join(parts)]))


def _wraps(text: str, whole: Line, before: Line, line: Line, nearby: Sequence[Line]) -> bool:
    """Whether `before`, the last line of `whole`, ends only because the page ran out."""
    if line.kind != "text" or whole.kind in ("heading", "row"):
        return False
    first, second = text[before.start : before.end], text[line.start : line.end]
    around = [text[other.start : other.end] for other in nearby]
    if first.rstrip("*_").endswith(":") or (second.endswith(":") and line.level < before.level):
        return False
    keyed = bool(KEY.match(first) and whole == before), bool(KEY.match(second))
    if keyed[1] and (keyed[0] or has_ended(first) or line.level != before.level):
        return False
    width = max(map(len, around))
    full = len(first) + len(second.split()[0]) >= _FULL_LINE * width and width <= _WIDEST_PAGE
    within = not line.opens and (whole.kind == "text" or line.level > whole.level)
    if has_ended(first):  # if they are joined, the sentencizer decides
        return within and full and not keyed[0]
    if _UNFINISHED.search(first) and not (line.opens and second[0].isupper()):
        return not _SALUTATION.fullmatch(first)
    prose = any(re.search(r"[.!?](?!\S)", other) for other in around)
    if second[0].islower():
        # Short lines in lower case that never end are a list.
        return (
            first[0].isupper()
            or whole != before
            or width >= _NARROWEST_PAGE
            or (prose and not _follows_colon(around, first))
        )
    if not within or any(keyed):
        return False
    begun = whole != before or whole.kind != "text" or bool(re.search(r"\w\w[.!?] ", first))
    return begun or (prose and full and width >= _NARROWEST_PAGE)


def _follows_colon(around: list[str], line: str) -> bool:
    return any(other.endswith(":") for other in around[: around.index(line)])
