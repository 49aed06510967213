"""The last checkpoint: one file with the weights and all else that the next update depends on."""

import dataclasses
import itertools
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfnli import weights
from tfnli.errors import UserError
from tfnli.models import files
from tfnli.models.model import Model
from tfnli.storage import staged
from tfnli.training.update import Updater


@dataclass
class Progress:
    """How far a run has come. With the seed, `step` fixes the position in the data."""

    step: int = 0
    evaluations: list[dict[str, Any]] = field(default_factory=list)  # step, accuracy, loss, ...
    train_loss: float | None = None  # a running mean
    pairs: int = 0
    seconds: float = 0.0  # spent in updates

    @property
    def best(self) -> dict[str, Any] | None:
        """The evaluation with the highest accuracy; among equals, the lowest loss."""
        return max(self.evaluations, key=lambda e: (e["accuracy"], -e["loss"]), default=None)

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


def save(path: Path, model: Model, updater: Updater, progress: Progress) -> None:
    """Replace the checkpoint at `path`; a kill at any moment leaves the old one or the new."""
    arrays = weights.by_name(model.network.weights)
    arrays |= {f"trainer/{i}": variable.numpy() for i, variable in enumerate(updater.state)}
    metadata = files.metadata(model) | {
        "progress": json.dumps(dataclasses.asdict(progress)),
        "loss_scale": repr(updater.loss_scale),
    }
    with staged(path) as staging:
        weights.write_arrays(staging, arrays, metadata)


def restore(path: Path, updater: Updater) -> Progress:
    """Put the checkpoint's state into `updater`. The weights are loaded with the model."""
    variables = {f"trainer/{i}": variable for i, variable in enumerate(updater.state)}
    arrays, metadata = weights.read_arrays(path, variables)
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            raise UserError(
                f"{path} does not hold this run's optimiser. To go on from its weights, give "
                f"--model={path.parent} and another --output_dir."
            )
        variable.assign(arrays[name])
    updater.loss_scale = float(metadata["loss_scale"])
    return Progress(**json.loads(metadata["progress"]))
