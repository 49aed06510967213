"""The chunks of a source as statements: sentences, items, rows of tables and fields of records."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tfnli.tasks.verify.layout import Unit, has_ended, read_units
from tfnli.tasks.verify.markup import as_markdown, blank, plain
from tfnli.tasks.verify.records import Field, find_records, unescaped
from tfnli.tasks.verify.sentences import sentence_spans
from tfnli.tasks.verify.sizes import stretches

LONGEST_STATEMENT = 100  # in pieces
_LONGEST_VALUE = 120  # in characters: a longer value of a record is prose
_FIELDS_TOGETHER = 8


@dataclass(frozen=True, eq=False)
class Statement:
    """`chunks[chunk][start:end]`, which the model reads as `wording`.

    Attributes:
        above: the statements without which it cannot be understood, such as its headings.
        header: for a row of a table, the table's first line; for an item, the list's lead-in.
    """

    chunk: int
    start: int
    end: int
    wording: str
    above: tuple["Statement", ...] = ()
    header: str | None = None


def read_statements(text: str, chunk: int = 0) -> list[Statement]:
    """Everything that a chunk says, in order."""
    statements: list[Statement] = []
    prose, done = [], 0
    for start, end, fields in find_records(text):
        statements += _of_record(text, chunk, fields)
        prose += [text[done:start], "\n".ljust(end - start - 1) + "\n"]
        done = end
    statements += _of_prose(text, as_markdown("".join(prose) + text[done:]), chunk)
    return sorted(statements, key=lambda statement: statement.start)


def _with_stop(wording: str, stop: str = ".") -> str:
    """Ended, so that it cannot run on into the next: the model sees no line breaks."""
    return wording if has_ended(wording) else wording + stop


def _of_prose(text: str, markdown: str, chunk: int) -> Iterator[Statement]:
    made: dict[Unit, Statement] = {}
    for unit in read_units(markdown):
        if unit.kind == "header":  # each of its rows repeats it
            continue
        above = tuple(made[each] for each in unit.above if each in made)
        headers = (text[each.start : each.end] for each in unit.above if each.kind == "header")
        header = next(headers, None)
        if unit.kind == "item" and above:
            header = text[above[-1].start : above[-1].end]
        if unit.cells:
            wording = "; ".join(
                f"{cell.column}: " * bool(cell.column) + markdown[cell.start : cell.end]
                for cell in unit.cells
            )
        else:
            wording = markdown[unit.start : unit.end]
        for left, right in stretches(wording, LONGEST_STATEMENT):
            place = (
                (unit.start, unit.end) if unit.cells else (unit.start + left, unit.start + right)
            )
            words = plain(wording[left:right])
            if right == len(wording):
                words = _with_stop(words, ":" if unit.kind == "heading" else ".")
            statement = Statement(chunk, *place, words, above, header)
            if made.setdefault(unit, statement) is statement and unit.cells:
                above = (*above, statement)  # it names the row
            yield statement


def _of_record(text: str, chunk: int, fields: Sequence[Field]) -> Iterator[Statement]:
    """Short fields come a few to a statement. Each leans on the first, which names its record."""
    names: dict[int, Statement] = {}

    def made(field: Field, start: int, end: int, wording: str) -> Iterator[Statement]:
        records = [field.record] if fields[0].listed else [fields[0].record, field.record]
        for left, right in stretches(wording, LONGEST_STATEMENT):
            above = tuple(dict.fromkeys(names[record] for record in records if record in names))
            statement = Statement(chunk, start, end, _with_stop(plain(wording[left:right])), above)
            if field.listed or field.record == fields[0].record:
                names.setdefault(field.record, statement)
            yield statement

    def together(field: Field) -> tuple[object, ...]:
        alone = field.start if len(field.value) > _LONGEST_VALUE else None
        return alone, field.record, None if field.listed else field.keys[:-1]

    for (alone, *_), members in itertools.groupby(fields, together):
        group = list(members)
        if alone is None:
            for first in range(0, len(group), _FIELDS_TOGETHER):
                part = group[first : first + _FIELDS_TOGETHER]
                yield from made(part[0], part[0].start, part[-1].end, _worded(part))
            continue
        start, label = group[0].value_start, "".join(f"{key}: " for key in group[0].keys[-2:])
        raw = text[start : group[0].end]
        for left, right in sentence_spans(re.sub(r"\\[nrt]|^[\"']|[\"']$", blank, raw)):
            yield from made(
                group[0], start + left, start + right, label + unescaped(raw[left:right])
            )
            label = ""


def _worded(fields: Sequence[Field]) -> str:
    """As in "items: name: scarf; quantity: 2; tags: red, blue"."""
    parts: list[str] = []
    for keys, same in itertools.groupby(fields, lambda field: field.keys):
        values = ", ".join(field.value for field in same)
        parts.append(": ".join([*(keys[-1:] if parts else keys), values]))
    return "; ".join(parts)
