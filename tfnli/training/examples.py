"""Labelled pairs as tensors."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tfnli.data import Pair
from tfnli.data.labels import matching_classes
from tfnli.errors import UserError
from tfnli.models.model import TEXTS, Model
from tfnli.text.batching import batches_by_length, to_tensor
from tfnli.text.preprocessor import Features

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examples:
    """Ragged features of a data set, in its own order."""

    features: Features
    # (pairs, classes): 1 at each class that is right. "non-entailment" can allow two.
    targets: np.ndarray
    # The cached backbone states of (indices, length), if there are any.
    read_states: Callable[[tf.Tensor, tf.Tensor], tf.Tensor] | None = None

    @property
    def lengths(self) -> np.ndarray:
        """Each pair's length on the longer of its two axes."""
        axes = (self.features[name].row_lengths() for name in ("token_ids", "word_ids"))
        return np.maximum(*axes)


def encode(model: Model, sets: dict[str, Sequence[Pair]]) -> dict[str, Examples]:
    """Run the model's preprocessor over each data set, and report the pairs it shortened."""
    preprocessor = model.preprocessor

    @tf.function(input_signature=[TEXTS, TEXTS], autograph=False)
    def preprocess(premises: tf.Tensor, hypotheses: tf.Tensor) -> tuple[Features, tf.Tensor]:
        return preprocessor(premises, hypotheses)

    return {name: _encode(name, pairs, preprocess, model) for name, pairs in sets.items()}


def _encode(name: str, pairs: Sequence[Pair], preprocess: Callable, model: Model) -> Examples:
    targets = _targets(pairs, model.config.labels)
    groups = batches_by_length([(p.premise, p.hypothesis) for p in pairs], max_characters=32_000)
    parts = [
        preprocess(
            to_tensor(pairs[i].premise for i in group),
            to_tensor(pairs[i].hypothesis for i in group),
        )
        for group in tqdm(groups, f"preparing {name}", unit="batch", delay=5, leave=False)
    ]
    order = np.argsort(np.concatenate(groups))
    features = {
        key: tf.gather(_concatenate([part[key] for part, _ in parts]), order) for key in parts[0][0]
    }
    truncated = np.concatenate([flags for _, flags in parts])[order]
    if truncated.any():
        logger.warning(
            "%d of %d %s pairs are longer than %d pieces and were shortened, the premise's end "
            "first (the first: %s). --max_length sets the limit.",
            *(truncated.sum(), len(pairs), name, model.config.max_length),
            pairs[int(truncated.argmax())].place,
        )
    return Examples(features, targets)


def _concatenate(parts: list[tf.RaggedTensor]) -> tf.RaggedTensor:
    return tf.RaggedTensor.from_row_lengths(
        np.concatenate([part.values for part in parts]),
        np.concatenate([np.diff(part.row_splits) for part in parts]),
    )


def _targets(pairs: Sequence[Pair], classes: Sequence[str]) -> np.ndarray:
    rows: dict[str, tuple[bool, ...]] = {}
    for pair in pairs:
        label = str(pair.label)
        if label not in rows:
            rows[label] = matching_classes(label, classes)
        if not any(rows[label]):
            raise UserError(
                f"{pair.place}: the label {label!r} is not among the model's: "
                f"{', '.join(classes)}. Correct it or, for labels of your own, start from "
                "--encoder with training data that has them all."
            )
    return np.array([rows[str(pair.label)] for pair in pairs], np.float32)
