"""Labelled pairs as the network's inputs, kept in the cache and read a batch at a time."""

import itertools
import json
import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import tensorflow as tf

from tfnli import weights
from tfnli.cache import cached
from tfnli.data import Pair, fingerprint
from tfnli.errors import UserError, named
from tfnli.models import losses, networks
from tfnli.models.classifier import NLIClassifier
from tfnli.models.composition import STATES
from tfnli.models.pair_preprocessor import PARSED
from tfnli.progress import progress_bar
from tfnli.spool import scratch_file
from tfnli.tasks.batching import batches_by_length, to_columns
from tfnli.tasks.verify.marks import Mark
from tfnli.text.preprocessor import pad
from tfnli.training.records import PIECES, Records, axis_of, path_of, rows_of, write_records
from tfnli.training.run_directory import fields_digest

logger = logging.getLogger(__name__)

LABELS = "labels"  # (batch,): indices of the model's `classes`
Batch = dict[str, tf.Tensor]

_PAIRS_AT_ONCE = 4096
_PAIRS_PER_BATCH = 128
_RECORDS_FILE, _INDEX_FILE = "features.tfrecord", "index.safetensors"
_PACKAGE = Path(__file__).parents[1]
_CODE = [  # whose change makes cached features stale
    path
    for pattern in ("text/*.py", "models/losses.py", "training/examples.py", "training/records.py")
    for path in sorted(_PACKAGE.glob(pattern))
]


class Examples:
    """A data set after the model's preprocessor. Memory holds a few numbers for each pair.

    Attributes:
        counts: `(pairs, 3)`, each pair's length on the axes of pieces, words and sentences.
        columns: arrays with one row a pair, which go into each batch: `LABELS`, and loss terms.
    """

    def __init__(self, model: NLIClassifier, pairs: Collection[Pair], name: str) -> None:
        self._name, reader = name, model.preprocessor
        self.columns = {LABELS: np.fromiter((_label(pair, model) for pair in pairs), np.int32)}
        if any(losses.SOFT_LABEL_FIELD in pair.fields for pair in pairs):
            rows = (losses.soft_label(pair, model.labels) for pair in pairs)
            self.columns[losses.SOFT_LABELS] = np.fromiter(rows, (np.float32, len(model.labels)))

        # What the pieces depend on. The other features depend on a little more.
        settings = json.dumps([vars(reader.vocabulary), reader.max_length])
        self._key = [*(path.read_bytes() for path in _CODE), settings, fingerprint(pairs)]
        key = [*self._key, fields_digest(pairs) if model.has_word_output else ""]
        if not set(model.reads).isdisjoint(PARSED):
            key += [f"{reader.parser} {reader.parser_states}", reader.parser_file.read_bytes()]
        folder = cached("pairs", key, lambda folder: _write(model, pairs, name, folder))
        index, described = weights.read_arrays(folder / _INDEX_FILE)
        places = {
            feature: (axis_of(feature), tf.TensorSpec(shape, dtype))
            for feature, (shape, dtype) in json.loads(described["places"]).items()
        }
        self.counts = index["counts"]
        self._records = [Records(folder / _RECORDS_FILE, places, self.counts, index["order"])]

        if index["truncated"].any():
            first = next(itertools.compress(pairs, index["truncated"]))
            logger.warning(
                "%d of %d %s pairs are longer than %d pieces and were shortened, the premise's "
                "end first (the first: %s). %s sets the limit.",
                *(index["truncated"].sum(), len(pairs), name, reader.max_length, first.place),
                named("max_length"),
            )

    @tf.autograph.experimental.do_not_convert
    def read(self, indices: tf.Tensor, width: tf.Tensor | int = 0) -> Batch:
        """A batch with its pieces and words padded to `width`, or each to what it needs."""
        counts = rows_of(self.counts, indices)
        widths = tf.maximum(tf.reduce_max(counts, axis=0), tf.maximum([width, width, 0], 1))
        batch = {name: rows_of(values, indices) for name, values in self.columns.items()}
        for records in self._records:
            batch |= records.read(indices, counts, widths)
        return batch

    def shortest_first(self, batch_size: int, shard: int = 0, shards: int = 1) -> tf.data.Dataset:
        """Every pair once, or one of several shares of them, as `(indices, batch)`."""
        return (
            tf.data.Dataset.from_tensor_slices(self._by_length())
            .shard(shards, shard)
            .batch(batch_size)
            .map(lambda indices: (indices, self.read(indices)))
            .prefetch(2)
        )

    def _by_length(self) -> np.ndarray:
        return np.argsort(self.counts[:, PIECES], kind="stable")

    def add_states(self, model: NLIClassifier) -> None:
        """Put a frozen backbone's states in each batch. They are cached, in half precision."""
        backbone = model.encoder.backbone
        place = tf.TensorSpec([backbone.config.hidden_dim], tf.float16)

        def write(path: Path) -> None:
            size = int(self.counts[:, PIECES].sum()) * place.shape[0] * place.dtype.size
            logger.info("caching the frozen backbone's %s states (%d MB)", self._name, size / 1e6)
            self._write_states(model.composition.encoder(), path)

        key = itertools.chain(
            [*self._key, f"{backbone.config} {backbone.model.compute_dtype}"],
            (weight.numpy() for weight in backbone.weights),
        )
        path, places = cached("states", key, write), {STATES: (PIECES, place)}
        self._records.append(Records(path, places, self.counts, self._by_length()))

    def _write_states(self, encoder: Any, path: Path) -> None:
        batches = self.shortest_first(32)
        spec = batches.element_spec[1]
        encode = tf.function(lambda batch: networks.call(encoder, batch), [spec], autograph=False)
        bar = progress_bar(
            desc="backbone", total=len(self.counts), unit=" pairs", leave=False, delay=2
        )
        with tf.io.TFRecordWriter(str(path)) as writer, bar:
            for indices, batch in batches:
                states, counts = tf.cast(encode(batch), tf.float16), self.counts[indices, PIECES]
                write_records(writer, {STATES: tf.RaggedTensor.from_tensor(states, counts)})
                bar.update(len(counts))


def can_cache(model: NLIClassifier) -> bool:
    """Not with a gate, which changes the states, nor for vectors, where nothing is saved."""
    return not model.config.architecture.gate and model.config.backbone.family != "vectors"


def _label(pair: Pair, model: NLIClassifier) -> int:
    if pair.label not in model.classes.indices:
        raise UserError(
            f"{pair.place}: the label {pair.label!r} is not among the model's: "
            f"{', '.join(model.labels)}. Correct it or, for labels of your own, start from "
            f"{named('encoder')} with training data that has them all."
        )
    return model.classes.indices[pair.label]


def _write(model: NLIClassifier, pairs: Collection[Pair], name: str, folder: Path) -> None:
    """The pairs' features, and an index that says where each pair lies among them."""
    folder.mkdir()
    counts, truncated, order = np.zeros((len(pairs), 3), np.int32), np.zeros(len(pairs), bool), []
    bar = progress_bar(
        desc=f"preparing {name}", total=len(pairs), unit=" pairs", delay=10, leave=False
    )
    with scratch_file() as texts, bar, tf.io.TFRecordWriter(str(folder / _RECORDS_FILE)) as writer:
        prepared = _preprocessed(model, pairs, texts)
        for indices, features, shortened in prepared:
            write_records(writer, features)
            order.append(indices.numpy().copy())
            truncated[order[-1]] = shortened
            for feature, rows in features.items():
                counts[order[-1], axis_of(feature)] = np.diff(rows.row_splits)
            bar.update(len(indices))
    specs = prepared.element_spec[1].items()
    places = {feature: (list(spec.shape[2:]), spec.dtype.name) for feature, spec in specs}
    index = {"counts": counts, "truncated": truncated, "order": np.concatenate(order)}
    weights.write_arrays(folder / _INDEX_FILE, index, {"places": json.dumps(places)})


def _preprocessed(
    model: NLIClassifier, pairs: Collection[Pair], file: IO[bytes]
) -> tf.data.Dataset:
    """Groups of pairs of similar length, as `(indices, features, truncated)`, by way of `file`."""
    # Not `from_generator`, which changes how the whole process allocates memory, and slows it.
    with tf.io.TFRecordWriter(path_of(file)) as writer:
        remaining = iter(pairs)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            window = list(itertools.islice(remaining, _PAIRS_AT_ONCE))
            for group in batches_by_length([pair.texts for pair in window], _PAIRS_PER_BATCH):
                for column in start + np.array(group), *_columns([window[i] for i in group]):
                    writer.write(tf.make_tensor_proto(column).SerializeToString())

    @tf.autograph.experimental.do_not_convert
    def prepare(columns: tf.Tensor) -> tuple[Any, ...]:
        indices, premises, hypotheses = (
            tf.ensure_shape(tf.io.parse_tensor(columns[place], dtype), [None])
            for place, dtype in enumerate([tf.int64, tf.string, tf.string])
        )
        features, truncated = preprocess(premises, hypotheses)
        if model.has_word_output:
            marks = tf.io.parse_tensor(columns[3], tf.int32)
            marks.set_shape([None, None, len(Mark._fields)])
            words = pad({name: features[name] for name in losses.WORD_FEATURES})
            targets = losses.word_targets(marks, words)[words["sentence_ids"] > 0]
            features[losses.WORD_TARGETS] = features["sentence_ids"].with_values(targets)
        return indices, features, truncated

    preprocess, options = model.preprocess, tf.data.Options()
    options.threading.max_intra_op_parallelism = os.cpu_count()  # the parser multiplies matrices
    groups = tf.data.TFRecordDataset(path_of(file)).batch(4)
    return groups.map(prepare, num_parallel_calls=2).prefetch(2).with_options(options)


def _columns(pairs: Sequence[Pair]) -> tuple[np.ndarray, ...]:
    return *to_columns([pair.texts for pair in pairs]), losses.marks_table(pairs)
