"""A checkpoint: one file with the weights and all else that the next update depends on."""

import dataclasses
import itertools
import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfnli import weights
from tfnli.errors import UserError, named
from tfnli.models import files
from tfnli.models.classifier import NLIClassifier
from tfnli.storage import staged
from tfnli.training.update import Updater

logger = logging.getLogger(__name__)

PREVIOUS_FILE = "last.previous.safetensors"


@dataclass
class Progress:
    """How far a run has come. With the seed, `step` fixes the position in the data."""

    step: int = 0
    evaluations: list[dict[str, Any]] = field(default_factory=list)  # step, accuracy, loss, ...
    train_loss: float | None = None  # a running mean
    pairs: int = 0
    seconds: float = 0.0  # spent in updates
    first_calibration: list[float] | None = None  # of the word output, before the run fitted it
    first_supports: list[float] | None = None  # of tfnli's own answers, under that calibration
    # On tfnli's own held-out answers, at each checkpoint: step, false_passed and true_rejected.
    verify_checks: list[dict[str, float]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, Any] | None:
        """The evaluation with the highest accuracy; among equals, the lowest loss."""
        return max(self.evaluations, key=lambda e: (e["accuracy"], -e["loss"]), default=None)

    @property
    def is_at_best(self) -> bool:
        """Whether the best evaluation is that of the present weights."""
        return self.best is not None and self.best["step"] == self.step

    @property
    def verify_check(self) -> dict[str, float] | None:
        """The check of the weights that loading the run gives."""
        step = self.best["step"] if self.best else self.step
        return next((check for check in self.verify_checks if check["step"] == step), None)

    @property
    def evaluations_since_best(self) -> int:
        """How many evaluations in a row have brought no gain."""
        return len(self.evaluations) - 1 - self.evaluations.index(self.best) if self.best else 0

    @property
    def setbacks(self) -> int:
        """How many evaluations did not beat the accuracy of all before them."""
        scores = [evaluation["accuracy"] for evaluation in self.evaluations]
        records = itertools.accumulate(scores, max)
        return sum(score <= record for score, record in zip(scores[1:], records, strict=False))

    def count(self, loss: float, pairs: int, seconds: float) -> None:
        """Record one more update."""
        self.step += 1
        self.pairs += pairs
        self.seconds += seconds
        mean = self.train_loss or 0.0
        self.train_loss = mean + (loss - mean) / min(self.step, 50)


def newest(folder: Path) -> str | None:
    """The name of the checkpoint to resume from: the last or, if that is damaged, the previous."""
    last, previous = folder / files.LAST_FILE, folder / PREVIOUS_FILE
    way_out = f"name another {named('output_dir')}, with {named('model', str(folder))}"
    if not (last.exists() or previous.exists()):
        if (folder / files.BEST_FILE).exists():
            raise UserError(
                f"{folder} holds a model but no {last.name} to resume from. To build on that "
                f"model, {way_out}."
            )
        return None
    if not (fault := _fault(last)):
        return last.name
    if not _fault(previous):
        logger.warning("%s is missing or damaged, so the run goes back to %s", last, previous.name)
        return previous.name
    best = f" Or, to build on {files.BEST_FILE}, {way_out}." * (folder / files.BEST_FILE).exists()
    raise UserError(f"{fault}{best}")


def _fault(path: Path) -> str | None:
    try:
        Progress(**json.loads(weights.read_arrays(path)[1]["progress"]))
    except UserError as error:
        return str(error)
    except (KeyError, TypeError, ValueError):
        return f"{path} is missing or damaged (it has no progress). Restore it from a copy."
    return None


def save(
    path: Path, model: NLIClassifier, updater: Updater, progress: Progress, *, keep: bool = False
) -> None:
    """Write a checkpoint, and `keep` the one that it replaces. A kill leaves a whole one."""
    arrays = {name: weight.numpy() for name, weight in files.model_weights(model).items()}
    arrays |= {f"trainer/{i}": variable.numpy() for i, variable in enumerate(updater.state)}
    metadata = files.metadata(model) | {
        "progress": json.dumps(dataclasses.asdict(progress)),
        "loss_scale": repr(updater.loss_scale),
    }
    with staged(path) as staging:
        weights.write_arrays(staging, arrays, metadata)
        if keep:
            path.replace(path.with_name(PREVIOUS_FILE))


def restore(path: Path, updater: Updater) -> Progress:
    """Put the checkpoint's state into `updater`. The weights are loaded with the model."""
    variables = {f"trainer/{i}": variable for i, variable in enumerate(updater.state)}
    arrays, metadata = weights.read_arrays(path, variables)
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            raise UserError(
                f"{path} does not hold this run's optimiser. To go on from its weights, give "
                f"{named('model', str(path.parent))} and another {named('output_dir')}."
            )
        variable.assign(arrays[name])
    updater.loss_scale = float(metadata["loss_scale"])
    return Progress(**json.loads(metadata["progress"]))
