"""What the starting model says of the training pairs, for the distillation loss."""

import itertools
from pathlib import Path

import numpy as np

from tfnli import weights
from tfnli.cache import cached
from tfnli.data import fingerprint
from tfnli.models.classifier import NLIClassifier
from tfnli.progress import progress_bar
from tfnli.storage import staged
from tfnli.training.spool import Spool

TEACHER_FILE = "teacher.safetensors"  # in the run directory: a resumed run's model has moved on

_PAIRS_AT_ONCE = 1024


def teacher_logits(start: NLIClassifier, pairs: Spool) -> np.ndarray:
    """`(given pairs, classes)`, cached for other runs from the same model on the same pairs."""
    key = itertools.chain(
        [str(start.describe()), fingerprint(pairs.given())],
        (weight.numpy().tobytes() for weight in start.network.weights),
    )
    return read_logits(cached("teacher", key, lambda p: write_logits(p, _compute(start, pairs))))


def read_logits(path: Path) -> np.ndarray:
    """The inverse of `write_logits`."""
    return weights.read_arrays(path)[0]["logits"]


def write_logits(path: Path, logits: np.ndarray) -> None:
    """Replace `path`, whole or not at all."""
    with staged(path) as staging:
        weights.write_arrays(staging, {"logits": logits})


def _compute(start: NLIClassifier, pairs: Spool) -> np.ndarray:
    predictor = start.predictor()
    remaining, parts = pairs.given(), []
    bar = progress_bar(
        desc="starting model", total=pairs.num_given, unit=" pairs", delay=5, leave=False
    )
    with bar:
        while chunk := list(itertools.islice(remaining, _PAIRS_AT_ONCE)):
            answers = predictor.predict_many(chunk)
            parts.append(np.array([[*a.probabilities.values()] for a in answers], np.float32))
            bar.update(len(chunk))
    return np.log(np.maximum(np.concatenate(parts), 1e-30)) * start.temperature
