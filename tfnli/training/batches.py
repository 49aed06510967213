"""The tf.data pipelines: length buckets, a repeatable order, and prefetch."""

import numpy as np
import tensorflow as tf

from tfnli.models.composition import STATES
from tfnli.text.preprocessor import pad
from tfnli.training.examples import Examples

TARGETS, WEIGHTS = "targets", "weights"
Batch = dict[str, tf.Tensor]

_MIN_BATCHES_PER_BUCKET = 4


def choose_buckets(lengths: np.ndarray, max_buckets: int, batch_size: int) -> np.ndarray:
    """The rising bucket widths that pad `lengths` least."""
    count = max(1, min(max_buckets, len(lengths) // (_MIN_BATCHES_PER_BUCKET * batch_size)))
    widths, sizes = np.unique(lengths, return_counts=True)
    covered = np.concatenate([[0], np.cumsum(sizes)])
    # best[k]: the least padded size of the k shortest widths with the buckets used so far.
    best: list[tuple[float, list[int]]] = [(0, [])] + [(np.inf, [])] * len(widths)
    for _ in range(count):
        costs = np.array([cost for cost, _ in best])
        extended = best[:1]
        for end, width in enumerate(widths, 1):
            totals = costs[:end] + (covered[end] - covered[:end]) * width
            extended.append((totals.min(), [*best[totals.argmin()][1], width]))
        best = extended
    return np.array(best[-1][1])


class TrainingBatches:
    """An endless stream of batches that depends only on the seed, so that a run can resume."""

    def __init__(self, examples: Examples, *, batch_size: int, max_buckets: int, seed: int) -> None:
        self._examples, self._batch_size, self._seed = examples, batch_size, seed
        self.widths = choose_buckets(examples.lengths, max_buckets, batch_size)
        self._buckets = np.searchsorted(self.widths, examples.lengths)
        self.per_epoch = int(np.sum(-(-np.bincount(self._buckets) // batch_size)))

    def dataset(self, *, start: int, replicas: int, fixed_shapes: bool) -> tf.data.Dataset:
        """The stream from batch `start` on. `fixed_shapes` gives each bucket one shape, for XLA."""
        first_epoch, skipped = divmod(start, self.per_epoch)

        def epoch(number: tf.Tensor) -> tf.data.Dataset:
            plan = tf.numpy_function(self._plan, [number], tf.int64, stateful=False)
            return tf.data.Dataset.from_tensor_slices(tf.ensure_shape(plan, [None, None]))

        def load(indices: tf.Tensor) -> Batch:
            indices = tf.boolean_mask(indices, indices >= 0)
            rows = self._batch_size if fixed_shapes else tf.size(indices)
            width = tf.gather(self.widths[self._buckets], indices[0]) if fixed_shapes else None
            return _load(self._examples, indices, -(-rows // replicas) * replicas, width)

        batches = tf.data.Dataset.counter(first_epoch).flat_map(epoch).skip(skipped).map(load)
        options = tf.data.Options()
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        return batches.prefetch(2).with_options(options)

    def _plan(self, epoch: int) -> np.ndarray:
        """One epoch as `(batches, batch_size)` indices; -1 fills each bucket's last batch."""
        random = np.random.default_rng([self._seed, epoch])
        plans = []
        for bucket in range(len(self.widths)):
            members = random.permutation(np.flatnonzero(self._buckets == bucket))
            members = np.pad(members, (0, -len(members) % self._batch_size), constant_values=-1)
            plans.append(members.reshape(-1, self._batch_size))
        return random.permutation(np.concatenate(plans))


def sorted_batches(examples: Examples, batch_size: int) -> tf.data.Dataset:
    """Every example once, shortest first, as `(indices, batch)`."""
    order = tf.data.Dataset.from_tensor_slices(np.argsort(examples.lengths, kind="stable"))
    batches = order.batch(batch_size).map(lambda i: (i, _load(examples, i, tf.size(i), None)))
    return batches.prefetch(2)


def _load(
    examples: Examples, indices: tf.Tensor, rows: tf.Tensor | int, width: tf.Tensor | None
) -> Batch:
    """Gather a batch, and fill it up to `rows` with copies that weigh nothing."""
    weights = tf.sequence_mask(tf.size(indices), rows, tf.float32)
    indices = tf.gather(indices, tf.minimum(tf.range(rows), tf.size(indices) - 1))
    batch = pad({name: tf.gather(f, indices) for name, f in examples.features.items()}, width)
    if examples.read_states:
        batch[STATES] = examples.read_states(indices, tf.shape(batch["token_ids"])[1])
    return batch | {TARGETS: tf.gather(examples.targets, indices), WEIGHTS: weights}
