"""Rows that a Python program hands over: DataFrames, columns, mappings, tuples and strings."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tfnli.data.columns import has_text_columns, list_names
from tfnli.data.options import ReadOptions
from tfnli.data.pairs import Pair, TextRow
from tfnli.data.tables import Record, Table, unique_names
from tfnli.errors import UserError


class RowError(UserError, TypeError):
    """An object is not the row, or the rows, that a function takes."""


def read_objects(rows: Any, options: ReadOptions, *, labelled: bool) -> Table:
    """Read every row, empty ones too, so that results line up with what was given.

    With `labelled`, a tuple ends in its label.
    """
    pandas = sys.modules.get("pandas")  # whoever holds a DataFrame has imported it
    if pandas and isinstance(rows, pandas.DataFrame):
        names = _name_columns(list(rows.columns), options, labelled)
        records = (
            Record(_fields(names, cells), f"DataFrame, index {index}")
            for index, *cells in rows.itertuples(name=None)
        )
        return Table("DataFrame", records, {"format": "DataFrame"}, header_place="DataFrame")

    unit = "text" if len(options.roles) == 1 else "pair"
    if isinstance(rows, str | bytes | os.PathLike) or not isinstance(rows, Iterable):
        raise RowError(
            f"{rows!r:.100} is not a list of {unit}s. Put a single {unit} in a list, and read a "
            "file with tfnli.data.read_pairs or read_texts."
        )
    if pandas and isinstance(rows, pandas.Series):
        placed = ((f"Series, index {index}", row) for index, row in rows.items())
    else:
        rows = _transpose(rows) if isinstance(rows, Mapping) else rows
        placed = ((f"{unit} {index}", row) for index, row in enumerate(rows))
    records = (_record(row, place, options, labelled) for place, row in placed)
    return Table("the data", records, {"format": "Python objects"})


def _name_columns(columns: list[Any], options: ReadOptions, labelled: bool) -> list[str]:
    """Columns that are only numbered, or a lone column of texts, are taken by position."""
    names = unique_names([str(name) for name in columns])
    unnamed = len(names) == 1 or columns == list(range(len(names)))
    if unnamed and not any(options.named_columns) and not has_text_columns(names, options):
        return _positions(len(names), options, labelled) or names
    return names


def _positions(count: int, options: ReadOptions, labelled: bool) -> list[str] | None:
    """The names of a tuple's items, if it may have that many."""
    names = [name or role for role, name in zip(options.roles, options.named_columns, strict=True)]
    question, label = options.question_column or "question", options.label_column or "label"
    if options.kind == "claims":
        label = options.supported_column or "supported"
        extras = [[], [label], [question, label]] if labelled else [[], [question]]
    else:
        extras = [[], [label]] if labelled else [[]]
    return next((names + extra for extra in extras if len(names + extra) == count), None)


def _transpose(columns: Mapping[Any, Any]) -> Iterator[dict[Any, Any]]:
    lists = {}
    for name, column in columns.items():
        if isinstance(column, str | bytes) or not isinstance(column, Iterable):
            raise RowError(
                f"{name!r} holds {column!r:.100}, not a column of values. Give a list under each "
                "key, or put a single row in a list."
            )
        column = column.values() if isinstance(column, Mapping) else _plain(column)
        lists[name] = column if isinstance(column, list) else list(column)
    if len({len(column) for column in lists.values()}) > 1:
        sizes = list_names(f"{name}: {len(column):,}" for name, column in lists.items())
        raise RowError(f"the columns differ in length ({sizes}). Give each a value for every row.")
    return (dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))


def _record(row: Any, place: str, options: ReadOptions, labelled: bool) -> Record:
    roles = options.roles
    if isinstance(row, Pair | TextRow) and len(row.texts) == len(roles):
        columns = _positions(len(roles), options, labelled) or roles
        return Record(dict(zip(columns, row.texts, strict=True)), row.place or place, ready=row)
    # A named tuple, a row of a DataFrame, or one of a structured array.
    keys = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    keys = keys or (list(row.keys()) if hasattr(row, "iloc") else None)
    if keys and has_text_columns([str(key) for key in keys], options):
        row = dict(zip(keys, row, strict=True))
    if isinstance(row, Mapping):
        return Record(_fields(map(str, row), row.values()), place)
    row = _plain(row)
    cells = [_plain(cell) for cell in row] if isinstance(row, list | tuple) else [row]
    names = _positions(len(cells), options, labelled)
    texts = cells[options.kind == "claims" : len(roles)]  # a document may be a list
    if names is None or not all(isinstance(text, str | bytes) for text in texts):
        wanted = "a string" if len(roles) == 1 else f"two strings: ({', '.join(roles)})"
        unit = "text" if len(roles) == 1 else "pair"
        raise RowError(f"{place} is {row!r:.100}. Give each {unit} as {wanted}.")
    return Record(dict(zip(names, cells, strict=True)), place)


def _fields(names: Iterable[str], cells: Iterable[Any]) -> dict[str, Any]:
    return dict(zip(names, map(_plain, cells), strict=True))


def _plain(value: Any) -> Any:
    """Tensors and NumPy's values as Python's own, and pandas' missing values as None."""
    if isinstance(value, str):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    value = value.numpy() if hasattr(value, "numpy") else value
    return value.tolist() if hasattr(value, "tolist") else value
