"""A text as statements that can be read on their own, each with the headings that govern it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tfnli.tasks.verify.lines import KEY, Line, has_ended, read_lines, without_page_numbers
from tfnli.tasks.verify.markup import as_markdown, blank, plain
from tfnli.tasks.verify.notation import in_common_notation
from tfnli.tasks.verify.records import Field, find_records, unescaped
from tfnli.tasks.verify.relevance import refers_back
from tfnli.tasks.verify.results import Passage
from tfnli.tasks.verify.sentences import WINDOW_WORDS, sentence_spans

Kind = Literal["sentence", "item", "step", "row", "heading"]

_MOST_HEADING_WORDS = 10  # of one that only its place and its lack of a stop show
_MOST_CONTEXT_WORDS = 40  # for an item. A whole sentence needs half as much
_MOST_VALUE_WORDS = 20  # a longer value of a record, or a longer line, is prose
_PLAIN_HEADING, _INDENTED = 7, 10  # ranks below markdown's six
# Such a heading is said of each item of its list, and not of a paragraph that comes after.
_PREDICATE = re.compile(r"(?i)\b(?:not|never|\w{3,}ed\W*$)\b")
_LEANS = re.compile(r"(?i)\W*(?:yes|no|otherwise|if (?:so|not)|instead|the (?:former|latter))\b")


@dataclass(frozen=True, eq=False)
class Statement:
    """A sentence, a list item, a row of a table or a field of a record.

    Attributes:
        text: its words, without markup.
        block: where its paragraph or its item starts.
        headings: those above it, outermost first.
        label: the speaker or the key that opens its paragraph, if `text` does not hold it.
        leans_on: earlier statements without which it cannot be understood.
    """

    passage: Passage
    text: str
    kind: Kind
    block: int
    headings: tuple["Statement", ...] = ()
    label: str = ""
    leans_on: tuple["Statement", ...] = ()

    @property
    def context(self) -> str:
        """The headings, as in "Title: Heading: "."""
        return "".join(as_prefix(heading.text) for heading in self.headings)

    @property
    def in_full(self) -> str:
        """The text, after its headings and its label."""
        return self.context + as_prefix(self.label) + with_stop(self.text)


def as_prefix(text: str) -> str:
    """A heading, as it stands before what it governs."""
    return text and (f"{text} " if text.endswith("?") else f"{text.rstrip(':.# ')}: ")


def with_stop(text: str) -> str:
    """Ended, so that it cannot run on into the next."""
    return text if has_ended(text) else f"{text.rstrip(',;')}."


def read_statements(text: str, chunk: int = 0) -> list[Statement]:
    """Everything that a text says, in order."""
    statements: list[Statement] = []
    prose, done = [], 0
    for start, end, fields in find_records(text):
        statements += _record_statements(text, chunk, fields)
        prose += [text[done:start], "\n" * (end - start > 1) + " " * (end - start - 2) + "\n"]
        done = end
    outline = _Outline(text, chunk, without_page_numbers(as_markdown("".join(prose) + text[done:])))
    return sorted([*statements, *outline.statements()], key=lambda each: each.passage.start)


@dataclass
class _Open:
    """A heading whose section has not ended. A lower rank encloses a higher one."""

    rank: float
    statement: Statement
    has_text: bool = False
    has_list: bool = False


class _Outline:
    """Walks the lines of `markdown`, which is as long as `text`, keeping the headings in force."""

    def __init__(self, text: str, chunk: int, markdown: str) -> None:
        self._text, self._chunk, self._markdown = text, chunk, markdown
        self._open: list[_Open] = []
        self._last: Statement | None = None
        self._introduction: tuple[Statement, ...] = ()

    def statements(self) -> Iterator[Statement]:
        lines = read_lines(self._markdown)
        for n, line in enumerate(lines):
            before, after = lines[n - 1] if n else None, next(iter(lines[n + 1 : n + 2]), None)
            if line.kind == "heading":
                yield from self._heading(line, line.level)
            elif self._looks_like_heading(before, line, after):
                # A first line that stands apart is the title of all that follows.
                is_title = not before and after and after.opens and after.kind == "text"
                is_title = is_title and not has_ended(self._words(after or line))
                yield from self._heading(line, _PLAIN_HEADING - 0.5 * bool(is_title))
            else:
                yield from self._body(line, after)

    def _words(self, line: Line) -> str:
        return self._markdown[line.start : line.end]

    def _looks_like_heading(self, before: Line | None, line: Line, after: Line | None) -> bool:
        words = self._words(line)
        if line.kind != "text" or not after or len(words.split()) > _MOST_HEADING_WORDS:
            return False
        if re.fullmatch(r"(\*\*|__)[^*.!]+\1:?", words):
            return True
        if has_ended(words) or words.endswith(",") or KEY.match(words):
            return False
        top = self._open[-1] if self._open else None
        if after.kind != "text" or not before:
            return True
        # Otherwise it may be an item of a list without bullets.
        if top and top.rank >= _INDENTED and not top.has_text:
            return False
        if before.kind != "text" or has_ended(self._words(before)):
            return line.opens or before.kind != "heading"
        following = self._words(after)
        return line.opens and (not after.opens or has_ended(following) or ": " in following)

    def _heading(self, line: Line, rank: float) -> Iterator[Statement]:
        self._open = [each for each in self._open if each.rank < rank]
        self._last, self._introduction = None, ()
        if len(self._words(line).split()) > WINDOW_WORDS:
            yield from self._body(line, None)
            return
        heading = self._statement(line, line.start, line.end, plain(self._words(line)), "heading")
        self._open.append(_Open(rank, heading))
        yield heading

    def _body(self, line: Line, after: Line | None) -> Iterator[Statement]:
        words = self._words(line)
        introduces = bool(after) and words.rstrip("*_").endswith(":")
        level = line.level
        if after and after.kind in ("bullet", "step"):
            if line.kind == "text":
                level = min(level, after.level) if introduces else level
            elif after.level > level and not has_ended(words) and not KEY.match(words):
                introduces = True
        # At one indentation, a colon encloses a numbered title, and that encloses a bullet.
        rank = _INDENTED + 3 * level
        rank += {"text": 0, "step": 1}.get(line.kind, 2)
        self._close(line, rank, introduces)
        rank += line.kind == "step" and words.rstrip("*_").endswith(".")  # which is no title
        made = list(self._sentences(line, introduces))
        yield from made
        if made and (introduces or line.kind in ("bullet", "step")):
            self._open.append(_Open(rank, made[-1 if introduces else 0]))
        if line.kind == "text":
            self._introduction = () if introduces else tuple(made[-1:])

    def _close(self, line: Line, rank: int, introduces: bool) -> None:
        self._open = [x for x in self._open if x.rank < rank + (line.kind == "text")]
        if self._open and (top := self._open[-1]).rank == rank:
            words = self._words(line)
            is_paragraph = line.opens or len(words.split()) > _MOST_VALUE_WORDS
            moves_on = top.has_text and is_paragraph and has_ended(words)
            if introduces or top.has_list or moves_on:
                self._open.pop()
        elif self._open and top.has_list and rank == _INDENTED and line.opens:
            self._open = self._open[: -1 if _PREDICATE.search(top.statement.text) else None]
        if self._open:
            top = self._open[-1]
            top.has_list |= line.kind != "text" or rank > top.rank >= _INDENTED
            top.has_text = True

    def _sentences(self, line: Line, introduces: bool) -> Iterator[Statement]:
        if line.kind == "row":
            for start, end in _row_parts(line.wording):
                name = line.wording.partition(": ")[0][:100] if start else ""
                yield self._statement(
                    line, line.start, line.end, line.wording[start:end], "row", name
                )
            return
        words = self._words(line)
        key = ""  # a transcript may have several speakers on one line
        spans = list(sentence_spans(words))
        for n, (start, end) in enumerate(spans):
            kind: Kind = "sentence"
            if introduces and n == len(spans) - 1:
                kind = "heading"
            elif line.kind == "step":
                kind = "step"
            elif line.kind == "bullet" or (len(spans) == 1 and not has_ended(words)):
                kind = "item"
            if text := plain(words[start:end]):
                own = KEY.match(words, start, end) if key or not n else None
                key, label = (plain(own[1]), "") if own else (key, key)
                yield self._statement(line, line.start + start, line.start + end, text, kind, label)

    def _statement(
        self, line: Line, start: int, end: int, text: str, kind: Kind, label: str = ""
    ) -> Statement:
        headings: list[Statement] = []
        room = _MOST_CONTEXT_WORDS // (2 if kind == "sentence" else 1)
        for each in reversed(self._open):
            room -= len(each.statement.text.split())
            if room < 0 and headings:
                break
            headings.insert(0, each.statement)
        leans_on = _antecedents(text, self._last)
        if line.kind != "text" and kind != "heading" and not leans_on:
            leans_on = self._introduction  # as in "These are not covered." before a list
        passage = Passage(self._text[start:end], start, end, self._chunk)
        text = in_common_notation(text)
        statement = Statement(passage, text, kind, line.start, tuple(headings), label, leans_on)
        self._last = None if kind == "heading" else statement
        return statement


def _antecedents(text: str, last: Statement | None) -> tuple[Statement, ...]:
    """The statement before, and the one that began their run of pronouns."""
    if last and (refers_back(text) or _LEANS.match(text) or last.text.endswith("?")):
        return (*last.leans_on[:1], last)
    return ()


def _row_parts(wording: str) -> Iterator[tuple[int, int]]:
    """A row, cut between its cells or its sentences if it is too long to read at once."""
    if len(wording.split()) <= WINDOW_WORDS and len(wording) <= 12 * WINDOW_WORDS:
        yield 0, len(wording)
    else:
        yield from sentence_spans(wording)


def _record_statements(text: str, chunk: int, fields: Sequence[Field]) -> Iterator[Statement]:
    """Each leans on the field that names its record. The short fields of a listed one are a row."""
    names: dict[int, Statement] = {}

    def made(group: Sequence[Field], span: tuple[int, int], words: str, label: str) -> Statement:
        first = group[0]
        records = [first.record] if fields[0].listed else [fields[0].record, first.record]
        leans_on = dict.fromkeys(filter(None, map(names.get, records)))
        passage = Passage(text[span[0] : span[1]], *span, chunk)
        kind: Kind = "sentence" if label else "row"
        words = in_common_notation(words)
        statement = Statement(passage, words, kind, first.start, (), label, tuple(leans_on))
        is_name = not label and any(map(str.isalpha, "".join(x.value for x in group)))
        if is_name and (first.listed or first.record == fields[0].record):
            names.setdefault(first.record, statement)
        return statement

    def together(field: Field) -> object:
        if len(field.value.split()) > _MOST_VALUE_WORDS or len(field.value) > 300:
            return field.start
        return field.record, None if field.listed else field.keys

    for key, members in itertools.groupby(fields, together):
        group = list(members)
        if isinstance(key, int):
            start = group[0].value_start
            raw = text[start : group[0].end]
            for left, right in sentence_spans(re.sub(r"\\[nrt]|^[\"']|[\"']$", blank, raw)):
                words, label = plain(unescaped(raw[left:right])), ": ".join(group[0].keys[-2:])
                yield made(group, (start + left, start + right), words, label)
            continue
        for n in range(0, len(group), 8):
            part = group[n : n + 8]
            yield made(part, (part[0].start, part[-1].end), _fields_worded(part), "")


def _fields_worded(fields: Sequence[Field]) -> str:
    """ "items: name: scarf; quantity: 2", or "tags: red, blue"."""
    parts = [
        ": ".join([*keys[-1 if n else 0 :], ", ".join(" ".join(x.value.split()) for x in same)])
        for n, (keys, same) in enumerate(itertools.groupby(fields, lambda field: field.keys))
    ]
    return "; ".join(parts)
