"""Train and score the cells that have no result yet."""

import functools
import gc
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from tfnli.data import Pair, read_labelled, stream_labelled
from tfnli.errors import UserError
from tfnli.experiments.cells import Cell
from tfnli.experiments.experiment import Experiment
from tfnli.experiments.splits import carve
from tfnli.formats import FORMAT_VERSION
from tfnli.storage import read_json, write_json
from tfnli.training import TrainingConfig, train
from tfnli.training.run_directory import RUN_FILE

logger = logging.getLogger(__name__)


def is_finished(experiment: Experiment, cell: Cell, tests: Sequence[str]) -> bool:
    """Whether `cell` has a result with all of `tests`."""
    result = experiment.result(cell)
    return result is not None and set(tests) <= set(result["tests"])


def run_cells(experiment: Experiment, cells: Mapping[Cell, Sequence[str]]) -> None:
    """A result is written last, and training resumes by itself, so a kill loses little."""
    waiting = [cell for cell in cells if not is_finished(experiment, cell, cells[cell])]
    logger.info("%d of %d cells are finished", len(cells) - len(waiting), len(cells))
    for cell in waiting:
        experiment.settings(cell)  # a wrong flag is found now, not hours from now
    split = functools.cache(functools.partial(_sources, experiment))
    for number, cell in enumerate(waiting, 1):
        if is_finished(experiment, cell, cells[cell]):
            continue  # by another process, meanwhile
        logger.info("cell %s (%d of %d)", cell, number, len(waiting))
        sources = experiment.grid.data[cell.data].tests
        # Scores that it has already are taken again, so that all come from the same weights.
        wanted = {*cells[cell], *(experiment.result(cell) or {}).get("tests", ())}
        tests = {n: read_labelled(experiment.locate(s)) for n, s in sources.items() if n in wanted}
        result = _run_cell(experiment, cell, split(cell.data), tests)
        experiment.results_dir.mkdir(parents=True, exist_ok=True)
        write_json(experiment.result_file(cell), result, indent=1)
        gc.collect()  # graphs hold cycles


def _sources(experiment: Experiment, name: str) -> dict[str, Any]:
    """The fields of a config that say which pairs it trains on and which choose the checkpoint."""
    data = experiment.grid.data[name]
    source = experiment.locate(data.train)
    if data.dev:
        limit = {"max_train_pairs": data.pairs} if data.pairs else {}
        return {"train_data": source, "eval_data": experiment.locate(data.dev), **limit}
    files = [experiment.output_dir / "data" / f"{name}.{part}.jsonl" for part in ("train", "dev")]
    carve(stream_labelled(source, limit=data.pairs or None), data.dev_share, *files)
    return {"train_data": str(files[0]), "eval_data": str(files[1])}


def _run_cell(
    experiment: Experiment, cell: Cell, split: dict[str, Any], tests: Mapping[str, list[Pair]]
) -> dict[str, Any]:
    configs: list[TrainingConfig] = []
    trials: list[dict[str, Any]] = []
    for index, candidate in enumerate(experiment.grid.candidates):
        flags = map(experiment.locate, experiment.flags(cell, candidate))
        folder = experiment.output_dir / "runs" / f"{cell}.{index}"
        configs.append(experiment.config(cell, flags, output_dir=str(folder), **split))
        progress = train(configs[-1])
        if progress.best is None:
            raise UserError(f"{folder} never had a finite dev loss. Lower its learning rate.")
        trials.append(
            {
                "flags": candidate,
                "dev_accuracy": round(progress.best["accuracy"], 5),
                "best_step": progress.best["step"],
                "steps": progress.step,
            }
        )
    chosen = max(range(len(trials)), key=lambda index: trials[index]["dev_accuracy"])

    from tfnli.experiments.measuring import describe_hardware, measure

    record = read_json(configs[chosen].folder / RUN_FILE)
    sources = experiment.grid.data[cell.data].tests
    scores = measure(configs[chosen], tests)
    return {
        "format_version": FORMAT_VERSION,
        "settings": experiment.settings(cell),
        "pairs": {name: part["pairs"] for name, part in record["data"].items()},
        "sha256": {name: part["sha256"][:16] for name, part in record["data"].items()},
        "hardware": describe_hardware(),
        "versions": {
            name: record["versions"].get(name) for name in ("tfnli", "tensorflow", "keras")
        },
        "trials": trials,
        "chosen": chosen,
        "tests": {name: {"source": sources[name], **scores[name]} for name in tests},
    }
