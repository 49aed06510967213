"""A frozen backbone's states, computed once and kept on disk for later epochs and runs."""

import itertools
import logging
from pathlib import Path

import tensorflow as tf

from tfnli.cache import cached
from tfnli.models.classifier import NLIClassifier
from tfnli.models.composition import STATES
from tfnli.models.signatures import call
from tfnli.progress import progress_bar
from tfnli.training.batches import shortest_first, sorted_batches
from tfnli.training.examples import Examples
from tfnli.training.records import PIECES, Records, write_records

logger = logging.getLogger(__name__)


def can_cache(model: NLIClassifier) -> bool:
    """Not with a gate, which changes the states, nor for vectors, where nothing is saved."""
    return not model.config.architecture.gate and model.config.backbone.family != "vectors"


def cache_states(model: NLIClassifier, examples: Examples, name: str) -> None:
    """Give `examples` the backbone's states, which are stored in half precision."""
    backbone = model.encoder.backbone
    place = tf.TensorSpec([backbone.config.hidden_dim], tf.float16)

    def write(path: Path) -> None:
        size = int(examples.counts[:, PIECES].sum()) * place.shape[0] * place.dtype.size
        logger.info("caching the frozen backbone's %s states (%d MB)", name, size / 1e6)
        _compute(model, examples, path)

    key = itertools.chain(
        [f"{backbone.config} {backbone.model.compute_dtype} {examples.digest}"],
        (weight.numpy() for weight in backbone.weights),
    )
    file, order = cached("states", key, write).open("rb"), shortest_first(examples)
    examples.records.append(Records(file, {STATES: (PIECES, place)}, examples.counts, order))


def _compute(model: NLIClassifier, examples: Examples, path: Path) -> None:
    encoder = model.composition.encoder()
    batches = sorted_batches(examples, batch_size=32)
    encode = tf.function(lambda b: call(encoder, b), [batches.element_spec[1]], autograph=False)
    bar = progress_bar(
        desc="backbone", total=len(examples.counts), unit=" pairs", leave=False, delay=2
    )
    with tf.io.TFRecordWriter(str(path)) as writer, bar:
        for indices, batch in batches:
            states, counts = tf.cast(encode(batch), tf.float16), examples.counts[indices, PIECES]
            write_records(writer, {STATES: tf.RaggedTensor.from_tensor(states, counts)})
            bar.update(len(counts))
