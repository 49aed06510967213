"""What the starting model says of the training pairs, for the distillation loss."""

import contextlib
import hashlib
import itertools
from pathlib import Path

import numpy as np

from tfnli import weights
from tfnli.data import fingerprint
from tfnli.errors import UserError
from tfnli.models.model import Model
from tfnli.progress import progress_bar
from tfnli.storage import cache_dir, staged
from tfnli.text.batching import batches_by_length, to_columns
from tfnli.training.spool import Spool

TEACHER_FILE = "teacher.safetensors"  # in the run directory: a resumed run's model has moved on

_PAIRS_AT_ONCE = 4096


def teacher_logits(start: Model, pairs: Spool) -> np.ndarray:
    """`(given pairs, classes)`, cached for other runs from the same model on the same pairs."""
    digest = hashlib.sha256(f"{start.config} {fingerprint(pairs.given())}".encode())
    for weight in start.network.weights:
        digest.update(weight.numpy())
    path = cache_dir("teachers") / f"{digest.hexdigest()[:32]}.safetensors"
    with contextlib.suppress(UserError):
        return read_logits(path)
    logits = _compute(start, pairs)
    write_logits(path, logits)
    return logits


def read_logits(path: Path) -> np.ndarray:
    """The inverse of `write_logits`."""
    return weights.read_arrays(path)[0]["logits"]


def write_logits(path: Path, logits: np.ndarray) -> None:
    """Replace `path`, whole or not at all."""
    with staged(path) as staging:
        weights.write_arrays(staging, {"logits": logits})


def _compute(start: Model, pairs: Spool) -> np.ndarray:
    answer, remaining = start.answer_function(), pairs.given()
    logits = np.zeros((pairs.num_given, len(start.config.labels)), np.float32)
    bar = progress_bar(
        desc="starting model", total=len(logits), unit=" pairs", delay=5, leave=False
    )
    with bar:
        for offset in range(0, len(logits), _PAIRS_AT_ONCE):
            texts = [(p.premise, p.hypothesis) for p in itertools.islice(remaining, _PAIRS_AT_ONCE)]
            for group in batches_by_length(texts, 48):
                probabilities = answer(*to_columns([texts[i] for i in group]))["probabilities"]
                scaled = np.log(np.maximum(probabilities, 1e-30))
                logits[offset + np.array(group)] = scaled * start.temperature
                bar.update(len(group))
    return logits
