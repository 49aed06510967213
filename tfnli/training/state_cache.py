"""A frozen backbone's states, computed once and kept on disk for later epochs and runs."""

import hashlib
import logging
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfnli.models.model import Model, call
from tfnli.progress import progress_bar
from tfnli.storage import cache_dir, staged
from tfnli.training.batches import sorted_batches
from tfnli.training.examples import Examples

logger = logging.getLogger(__name__)


def can_cache(model: Model) -> bool:
    """Not with a gate, which changes the states, nor for vectors, where nothing is saved."""
    return not model.config.architecture.gate and model.config.backbone.family != "vectors"


def cache_states(model: Model, examples: Examples, name: str) -> None:
    """Give `examples` the backbone's states, which are stored in half precision."""
    hidden_dim = model.config.backbone.hidden_dim
    size = int(examples.counts[:, 0].sum()) * hidden_dim * np.dtype(np.float16).itemsize
    path = cache_dir("states") / f"{_key(model, examples)}.float16"
    checksum = path.with_suffix(".sha256")
    if path.exists() and checksum.exists() and checksum.read_bytes() == _digest(path):
        logger.info("reading the frozen backbone's %s states from %s", name, path)
    else:
        logger.info("caching the frozen backbone's %s states (%d MB) in %s", name, size / 1e6, path)
        _compute(model, examples, path)
        checksum.write_bytes(_digest(path))
    examples.states = np.memmap(path, np.float16, "r").reshape(-1, hidden_dim)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _key(model: Model, examples: Examples) -> str:
    backbone = model.encoder.backbone
    description = f"{backbone.config} {backbone.model.compute_dtype} {examples.digest}"
    digest = hashlib.sha256(description.encode())
    for weight in backbone.weights:
        digest.update(weight.numpy())
    return digest.hexdigest()[:32]


def _compute(model: Model, examples: Examples, path: Path) -> None:
    encoder = model.composition.encoder()
    batches = sorted_batches(examples, batch_size=32)
    encode = tf.function(lambda b: call(encoder, b), [batches.element_spec[1]], autograph=False)
    bar = progress_bar(
        desc="backbone", total=len(examples.counts), unit=" pairs", leave=False, delay=2
    )
    with staged(path) as staging, staging.open("wb") as file, bar:
        for indices, batch in batches:
            states = tf.cast(encode(batch), tf.float16).numpy()
            for index, row in zip(indices.numpy(), states, strict=True):
                file.seek(examples.piece_starts[index] * row[0].nbytes)
                file.write(row[: examples.counts[index, 0]].tobytes())
            bar.update(len(states))
