"""Train and score the cells that have no result yet."""

import functools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.fair_test.fitting import Fitter
from benchmarks.fair_test.grid import FAMILIES, SYSTEMS, TRIALS, Cell
from benchmarks.fair_test.results import Result, read_results, write_results
from benchmarks.fair_test.states import Arrays, frozen_arrays, shuffle_parses
from tfnli.data import Pair, fingerprint
from tfnli.errors import UserError


def run_cells(cells: Sequence[Cell], sets: Mapping[str, list[Pair]], path: Path) -> None:
    """Add to the results in `path`, a cell at a time."""
    pairs = [pair for members in sets.values() for pair in members]
    set_names = np.repeat(list(sets), [len(members) for members in sets.values()])
    digest, results = fingerprint(pairs)[:8], read_results(path)
    if any(result.pairs != digest for result in results.values()):
        raise UserError(f"{path} was made from other pairs. Name a new file with --results.")

    def rows(*names: str) -> np.ndarray:
        return np.flatnonzero(np.isin(set_names, names))

    @functools.cache
    def arrays_of(backbone: str, shuffled_by: int | None) -> Arrays:
        if shuffled_by is not None:
            return shuffle_parses(arrays_of(backbone, None), shuffled_by)
        entailed = np.array([pair.label == "entailment" for pair in pairs])
        return frozen_arrays(backbone, pairs) | {"entailed": entailed}

    fitter_of = functools.cache(Fitter)
    for cell in (cell for cell in cells if cell not in results):
        system = (SYSTEMS | TRIALS)[cell.system]
        arrays = arrays_of(cell.backbone, cell.seed if system.shuffled else None)
        fitter = fitter_of(system.head)
        fitter.fit(arrays, rows(*set(FAMILIES) - {cell.family}, "mnli_train"), cell.seed)
        right, *others = (
            fitter.is_right(arrays, rows(n)) for n in (cell.family, "mnli_dev", "hans")
        )
        mnli, hans = (round(100 * other.mean(), 2) for other in others)
        results[cell] = Result(digest, fitter.model.count_params(), mnli, hans, right)
        write_results(results, path)
        print(*cell, f"{right.mean():.1%}", file=sys.stderr)
