"""Labelled pairs as the network's inputs, kept on disk and read a batch at a time."""

import hashlib
import itertools
import logging
import os
from collections.abc import Sequence

import numpy as np

from tfnli.data import Pair
from tfnli.data.labels import matching_classes
from tfnli.errors import UserError
from tfnli.models.composition import STATES
from tfnli.models.model import Model
from tfnli.progress import progress_bar
from tfnli.text.batching import batches_by_length, to_columns
from tfnli.text.preprocessor import PADDING, PIECE_FEATURES, SENTENCE_FEATURES, Features
from tfnli.training.spool import Spool, scratch_file

logger = logging.getLogger(__name__)

TARGETS = "targets"  # (batch, classes): 1 at each right class; "non-entailment" can allow two

_PIECES, _WORDS, _SENTENCES = range(3)
_AXES = dict.fromkeys(PIECE_FEATURES, _PIECES) | dict.fromkeys(SENTENCE_FEATURES, _SENTENCES)

_PAIRS_AT_ONCE = 4096
_PAIRS_PER_BATCH = 128


class Examples:
    """A data set after the model's preprocessor. Memory holds a few numbers for each pair.

    Attributes:
        counts: `(pairs, 3)`, each pair's length on the axes of pieces, words and sentences.
        digest: a hash of what the backbone reads.
        states: if set, the backbone's states of all pairs, one after another: `(pieces, dim)`.
        loss_terms: further arrays with one row a pair, which go into each batch.
    """

    def __init__(self, model: Model, pairs: Spool, name: str) -> None:
        self._file = scratch_file()
        self._records: dict[int, np.dtype] = {}  # for each axis, the features of one place
        self.counts = np.zeros((len(pairs), 3), np.int32)
        self._offsets = np.zeros((len(pairs), 3), np.int64)
        self.targets = np.zeros((len(pairs), len(model.config.labels)), bool)
        self.states: np.ndarray | None = None
        self.loss_terms: dict[str, np.ndarray] = {}
        self._hash = hashlib.sha256()

        remaining, shortened, first_place = iter(pairs), 0, ""
        bar = progress_bar(
            desc=f"preparing {name}", total=len(pairs), unit=" pairs", delay=10, leave=False
        )
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            chunk = list(itertools.islice(remaining, _PAIRS_AT_ONCE))
            truncated = self._add(model, chunk, start)
            if truncated.any():
                shortened += truncated.sum()
                first_place = first_place or chunk[truncated.argmax()].place
            bar.update(len(chunk))
        bar.close()
        self._file.flush()
        self.digest = self._hash.hexdigest()
        self.piece_starts = np.cumsum(self.counts[:, 0], dtype=np.int64) - self.counts[:, 0]
        if shortened:
            logger.warning(
                "%d of %d %s pairs are longer than %d pieces and were shortened, the premise's "
                "end first (the first: %s). --max_length sets the limit.",
                *(shortened, len(pairs), name, model.config.max_length, first_place),
            )

    def read(self, indices: np.ndarray, width: int = 0) -> dict[str, np.ndarray]:
        """A batch with its pieces and words padded to `width`, or each to what it needs."""
        batch = {TARGETS: self.targets[indices].astype(np.float32)}
        batch |= {name: values[indices] for name, values in self.loss_terms.items()}
        for axis, record in self._records.items():
            counts, names = self.counts[indices, axis], record.names or ()
            length = width if width and axis != _SENTENCES else max(counts.max(), 1)
            block = np.empty((len(indices), length), record)
            block[...] = tuple(PADDING.get(name, 0) for name in names)
            for row, count, offset in zip(block, counts, self._offsets[indices, axis], strict=True):
                data = os.pread(self._file.fileno(), row[:count].nbytes, offset)
                row[:count] = np.frombuffer(data, record)
            batch |= {name: block[name] for name in names}
        if self.states is not None:
            batch[STATES] = np.zeros((*batch["token_ids"].shape, self.states.shape[1]), np.float32)
            for row, index in zip(batch[STATES], indices, strict=True):
                start, count = self.piece_starts[index], self.counts[index, 0]
                row[:count] = self.states[start : start + count]
        return batch

    def close(self) -> None:
        """Free the disk."""
        self._file.close()

    def _add(self, model: Model, pairs: list[Pair], start: int) -> np.ndarray:
        self.targets[start : start + len(pairs)] = [_target(p, model.config.labels) for p in pairs]
        texts = [(pair.premise, pair.hypothesis) for pair in pairs]
        truncated = np.zeros(len(pairs), bool)
        for group in batches_by_length(texts, _PAIRS_PER_BATCH):
            columns = to_columns([texts[index] for index in group])
            features, truncated[group] = model.preprocess(*columns)
            self._write(features, start + np.array(group))
        return truncated

    def _write(self, features: Features, indices: np.ndarray) -> None:
        for axis in (_PIECES, _WORDS, _SENTENCES):
            names = sorted(name for name in features if _AXES.get(name, _WORDS) == axis)
            if not names:
                continue
            columns = {name: features[name].values.numpy() for name in names}
            record = np.dtype([(name, c.dtype, c.shape[1:]) for name, c in columns.items()])
            self._records[axis] = record
            splits = features[names[0]].row_splits.numpy()
            block = np.empty(splits[-1], record)
            for name, column in columns.items():
                block[name] = column
            self.counts[indices, axis] = np.diff(splits)
            self._offsets[indices, axis] = self._file.tell() + splits[:-1] * record.itemsize
            self._file.write(block.tobytes())
        read = [n for n in ("token_ids", "segment_ids", "characters") if n in features]
        for part in (*(features[name].values for name in read), indices):
            self._hash.update(np.asarray(part).tobytes())


def _target(pair: Pair, classes: Sequence[str]) -> tuple[bool, ...]:
    target = matching_classes(str(pair.label), classes)
    if not any(target):
        raise UserError(
            f"{pair.place}: the label {pair.label!r} is not among the model's: "
            f"{', '.join(classes)}. Correct it or, for labels of your own, start from --encoder "
            "with training data that has them all."
        )
    return target
