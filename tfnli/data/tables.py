"""What every format is read into: records of named fields, not yet sentence pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfnli.data.pairs import Pair, TextRow


class Record(NamedTuple):
    """One row. `problem` says why its fields cannot be trusted, if they cannot."""

    fields: dict[str, Any]
    place: str
    problem: str | None = None
    ready: Pair | TextRow | None = None  # the row itself, if it was read before


@dataclass
class Table:
    """An open source.

    Attributes:
        facts: How it is being read, for people. Some are learnt only as the rows go by.
        class_names: For each column of integers whose meaning the source states, their names.
        header_place: Where the columns are named, if that is not in each row.
        layout: The public data set that the file's form points to, if its columns do not.
    """

    name: str
    records: Iterator[Record]
    facts: dict[str, str]
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    header_place: str | None = None
    layout: str | None = None


def is_blank(value: Any) -> bool:
    """Whether a cell holds nothing: None, NaN or only white space."""
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and value != value)


def unique_names(names: Sequence[str]) -> list[str]:
    """Number repeated column names, so that no column hides another: note, note (2)."""
    unique: dict[str, None] = {}
    copies: dict[str, int] = {}
    for name in names:
        candidate = name
        while candidate in unique:
            copies[name] = copies.get(name, 1) + 1
            candidate = f"{name} ({copies[name]})"
        unique[candidate] = None
    return list(unique)
