"""A frozen backbone's states, computed once and kept on disk for later epochs and runs."""

import dataclasses
import hashlib
import logging
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tfnli.models.model import Model, call
from tfnli.storage import cache_dir, staged
from tfnli.training.batches import sorted_batches
from tfnli.training.examples import Examples

logger = logging.getLogger(__name__)


def with_cached_states(model: Model, examples: Examples, name: str) -> Examples:
    """`examples`, able to give the backbone's states, which are stored in half precision."""
    splits = examples.features["token_ids"].row_splits.numpy()
    hidden_dim = model.config.backbone.hidden_dim
    size = int(splits[-1]) * hidden_dim * np.dtype(np.float16).itemsize
    path = cache_dir("states") / f"{_key(model, examples)}.float16"
    if path.exists() and path.stat().st_size == size:
        logger.info("reading the frozen backbone's %s states from %s", name, path)
    else:
        logger.info("caching the frozen backbone's %s states (%d MB) in %s", name, size / 1e6, path)
        _compute(model, examples, splits, path)
    states = np.memmap(path, np.float16, "r").reshape(-1, hidden_dim)

    def gather(indices: np.ndarray, length: int) -> np.ndarray:
        batch = np.zeros((len(indices), length, hidden_dim), np.float32)
        for row, start, end in zip(batch, splits[indices], splits[indices + 1], strict=True):
            row[: end - start] = states[start:end]
        return batch

    def read(indices: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        batch = tf.numpy_function(gather, [indices, length], tf.float32, stateful=False)
        return tf.ensure_shape(batch, [None, None, hidden_dim])

    return dataclasses.replace(examples, read_states=read)


def _key(model: Model, examples: Examples) -> str:
    digest = hashlib.sha256(f"{model.config.backbone} {model.network.compute_dtype}".encode())
    for name in ("token_ids", "segment_ids"):
        digest.update(examples.features[name].values.numpy())
    digest.update(examples.features["token_ids"].row_splits.numpy())
    for weight in model.encoder.backbone.weights:
        digest.update(weight.numpy())
    return digest.hexdigest()[:32]


def _compute(model: Model, examples: Examples, splits: np.ndarray, path: Path) -> None:
    encoder = model.composition.encoder()
    batches = sorted_batches(examples, batch_size=32)
    encode = tf.function(
        lambda batch: call(encoder, batch), [batches.element_spec[1]], autograph=False
    )
    progress = tqdm(desc="backbone", total=len(splits) - 1, unit=" pairs", leave=False, delay=2)
    with staged(path) as staging, staging.open("wb") as file, progress:
        for indices, batch in batches:
            states = tf.cast(encode(batch), tf.float16).numpy()
            for index, row in zip(indices.numpy(), states, strict=True):
                file.seek(int(splits[index]) * row[0].nbytes)
                file.write(row[: splits[index + 1] - splits[index]].tobytes())
            progress.update(len(states))
