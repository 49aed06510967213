"""Read and check a grid's TOML file."""

import dataclasses
import re
import tomllib
import typing
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tfnli.errors import UserError
from tfnli.experiments.grid import AVERAGE, Grid, Table

_KINDS = {str: "text", int: "a whole number", float: "a number", list: "a list", dict: "a table"}


def read_grid(path: Path) -> Grid:
    """A fault is named by its line or, if the TOML is valid, by its key."""
    try:
        grid = _convert(tomllib.loads(path.read_text("utf-8-sig")), Grid, "")
        _check(grid)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not TOML in UTF-8: {error}. Correct it.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return grid


def require_among(name: str, known: Collection[str], place: str) -> None:
    """Refuse a name that the grid does not define."""
    if name not in known:
        raise UserError(f"{place} names {name!r}. Choose from {', '.join(known)}.")


def _convert(value: Any, kind: Any, key: str) -> Any:
    is_record = dataclasses.is_dataclass(kind)
    outer: Any = dict if is_record else typing.get_origin(kind) or kind
    if type(value) is not outer and (outer, type(value)) != (float, int):
        raise UserError(f"{key} is {value!r:.60}. Give {_KINDS[outer]}.")
    prefix, inner = f"{key}." * bool(key), (None, *typing.get_args(kind))[-1]
    if is_record:
        fields = {field.name: field for field in dataclasses.fields(kind)}
        for name in value:
            require_among(name, fields, key or "the top level")
        for name, field in fields.items():
            if name not in value and field.default is field.default_factory:  # both are missing
                raise UserError(f"{prefix}{name} is missing. Add it.")
        return kind(**{n: _convert(v, fields[n].type, prefix + n) for n, v in value.items()})
    if outer is dict:
        return {name: _convert(item, inner, prefix + name) for name, item in value.items()}
    if outer is list:
        return [_convert(item, inner, f"{key}[{index}]") for index, item in enumerate(value)]
    return value


def _check(grid: Grid) -> None:
    for name in (*grid.data, *grid.systems, *grid.tables):
        if not re.fullmatch(r"[\w-]+", name):
            raise UserError(
                f"{name!r} becomes part of a file's name. Use letters, digits, _ and -."
            )
    if not grid.candidates:
        raise UserError("candidates is empty. Leave it out, or give lists of flags.")
    for name, data in grid.data.items():
        if bool(data.dev) == bool(data.dev_share) or not 0 <= data.dev_share < 1:
            raise UserError(f"data.{name} needs either dev, or a dev_share between 0 and 1.")
        if data.dev in data.tests.values():
            raise UserError(
                f"data.{name} would choose its checkpoint on a set that it reports. "
                "Give dev_share = 0.1 in place of dev."
            )
    for name, system in grid.systems.items():
        seeds = grid.seeds_of(name)
        if not seeds or len(set(seeds)) < len(seeds):
            raise UserError(f"systems.{name} has the seeds {seeds}. Give some, each of them once.")
        if system.baseline:
            require_among(system.baseline, grid.systems, f"systems.{name}.baseline")
    for name, table in grid.tables.items():
        _check_table(grid, table, f"tables.{name}")
    for index, claim in enumerate(grid.claims):
        key = f"claims[{index}]"
        require_among(claim.table, grid.tables, f"{key}.table")
        table = grid.tables[claim.table]
        require_among(claim.column, [column.label for column in table.columns], f"{key}.column")
        require_among(claim.system, table.systems, f"{key}.system")
        if not claim.at_least:
            rival = claim.rival or grid.systems[claim.system].baseline
            require_among(rival, grid.systems, f"{key}.rival")


def _check_table(grid: Grid, table: Table, key: str) -> None:
    for system in table.systems:
        require_among(system, grid.systems, f"{key}.systems")
    measured = [column for column in table.columns if column.metric != AVERAGE]
    if not measured:
        raise UserError(f"{key}.columns has no column with a data set. Add one.")
    for column in measured:
        place = f"{key}, column {column.label!r},"
        require_among(column.data, grid.data, f"{place} data")
        require_among(column.test, grid.data[column.data].tests, f"{place} test")
    for system, figures in table.published.items():
        require_among(system, table.systems, f"{key}.published")
        if len(figures) != len(table.columns):
            raise UserError(
                f"{key}.published.{system} has {len(figures)} figures for {len(table.columns)} "
                "columns. Write nan where there is none."
            )
