"""Accuracy on the parts of a data set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tfnli.data.columns import find_column, list_names
from tfnli.data.pairs import Pair
from tfnli.data.tables import is_blank
from tfnli.errors import UserError

HANS_CELLS = "heuristic/label"
_LABEL = "label"  # the gold label as it is scored, whatever the file calls or writes it
_USUAL = ("genre", "construction")
# The GLUE diagnostic lists several phenomena in one cell.
_LISTING_COLUMNS = {"Lexical Semantics", "Predicate-Argument Structure", "Logic", "Knowledge"}


def find_slice_columns(pairs: Sequence[Pair], slice_by: Sequence[str]) -> dict[str, str]:
    """From each slice's name to its column: the data's usual slices, then those asked for."""
    names = list(dict.fromkeys([*(name for pair in pairs for name in pair.fields), _LABEL]))
    is_hans = find_column("heuristic", names) and find_column("subcase", names)
    usual = ("genre", "heuristic", _LABEL, "subcase") if is_hans else _USUAL
    columns = {name: column for name in usual if (column := find_column(name, names))}
    for name in [slice_by] if isinstance(slice_by, str) else slice_by:
        column = find_column(name, names)
        if column is None:
            raise UserError(f"no column {name!r} to slice by. Choose from {list_names(names)}.")
        if column not in columns.values():
            columns[column] = column
    return columns


def slice_accuracies(
    pairs: Sequence[Pair], gold: Sequence[str], correct: Sequence[bool], columns: Mapping[str, str]
) -> dict[str, dict[str, dict[str, float]]]:
    """For each slice and each of its values, the accuracy and the number of examples."""
    values = {
        name: [[label] for label in gold]
        if column == _LABEL
        else [_values(pair.fields.get(column), column) for pair in pairs]
        for name, column in columns.items()
    }
    if {"heuristic", "subcase"} <= set(values):
        values[HANS_CELLS] = [
            [f"{heuristic}/{label}" for heuristic in heuristics]
            for heuristics, label in zip(values["heuristic"], gold, strict=True)
        ]
    return {name: _accuracies(groups, correct) for name, groups in values.items()}


def _values(cell: Any, column: str) -> list[str]:
    if column in _LISTING_COLUMNS and isinstance(cell, str):
        cell = cell.split(";")
    items = cell if isinstance(cell, list) else [cell]
    return list({str(item).strip() for item in items if not is_blank(item)}) or ["(none)"]


def _accuracies(
    groups: Iterable[Sequence[str]], correct: Sequence[bool]
) -> dict[str, dict[str, float]]:
    results = defaultdict(list)
    for values, right in zip(groups, correct, strict=True):
        for value in values:
            results[value].append(right)
    return {
        value: {"accuracy": sum(rights) / len(rights), "examples": len(rights)}
        for value, rights in sorted(results.items())
    }
