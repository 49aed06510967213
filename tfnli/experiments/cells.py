"""The cells of a grid: which there are, in which order, and whose they are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tfnli.errors import UserError, named
from tfnli.experiments.grid import AVERAGE, Grid
from tfnli.experiments.grid_files import require_among


class Cell(NamedTuple):
    """One system, trained on one data set with one seed."""

    data: str
    system: str
    seed: int

    def __str__(self) -> str:
        return f"{self.data}.{self.system}.{self.seed}"


def list_cells(
    grid: Grid, tables: Sequence[str] = (), systems: Sequence[str] = (), shard: str = "1/1"
) -> dict[Cell, list[str]]:
    """The cells behind `tables` (by default all), each with the test sets that are needed of it.

    A seed is finished before the next begins, so that a grid which is cut short still compares its
    systems. `shard`, "I/N", keeps every Nth cell from the Ith on.
    """
    for name in tables:
        require_among(name, grid.tables, named("tables"))
    for name in systems:
        require_among(name, grid.systems, named("systems"))
    numbers = re.fullmatch(r"(\d+)/(\d+)", shard)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise UserError(f"{named('shard', shard)}: give I/N with I from 1 to N, such as 1/8.")

    tests: dict[Cell, dict[str, None]] = {}
    for table in (grid.tables[name] for name in tables or grid.tables):
        rows = [system for system in table.systems if system in (systems or grid.systems)]
        for column in (column for column in table.columns if column.metric != AVERAGE):
            for cell in (Cell(column.data, s, seed) for s in rows for seed in grid.seeds_of(s)):
                tests.setdefault(cell, {})[column.test] = None
    ordered = sorted(tests, key=lambda cell: grid.seeds_of(cell.system).index(cell.seed))
    return {cell: list(tests[cell]) for cell in ordered[int(numbers[1]) - 1 :: int(numbers[2])]}
