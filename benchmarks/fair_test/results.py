"""The results file: a line for each finished cell, with a 0 or 1 for each pair of its family."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.fair_test.grid import Cell
from tfnli.storage import staged


class Result(NamedTuple):
    """`pairs` is the start of the hash of all pairs. `mnli` and `hans` are percentages."""

    pairs: str
    weights: int
    mnli: float
    hans: float
    right: np.ndarray


def read_results(path: Path) -> dict[Cell, Result]:
    """None yet, if there is no such file."""
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return {
        Cell(row["system"], row["backbone"], row["family"], int(row["seed"])): Result(
            row["pairs"],
            int(row["weights"]),
            float(row["mnli"]),
            float(row["hans"]),
            np.array(list(row["right"])) == "1",
        )
        for row in csv.DictReader(lines)
    }


def write_results(results: dict[Cell, Result], path: Path) -> None:
    """Replace the file, so that a kill leaves it whole."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*Cell._fields, *Result._fields])
    for cell, (*figures, right) in sorted(results.items()):
        writer.writerow([*cell, *figures, "".join(np.where(right, "1", "0"))])
    with staged(path) as staging:
        staging.write_text(text.getvalue(), "utf-8")
