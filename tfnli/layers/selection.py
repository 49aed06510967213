"""Move some of a pair's words onto an axis of their own, and back."""

import tensorflow as tf

from tfnli.layers.masks import Tensor, keep


class Selection:
    """The words at which `chosen` `(batch, n)` is true, in order and with the padding last.

    Attributes:
        real: `(batch, m)`, true at the selected words. `m` is what the batch needs; under XLA,
            where no shape may depend on the data, it is `n`.
    """

    def __init__(self, chosen: Tensor) -> None:
        self._chosen = chosen
        flags = tf.cast(chosen, tf.int32)
        counts = tf.reduce_sum(flags, axis=1)
        in_xla = tf.__internal__.get_enclosing_xla_context() is not None
        places = tf.range(tf.shape(flags)[1] if in_xla else tf.maximum(tf.reduce_max(counts), 1))
        self.real = places < counts[:, None]
        ranks = tf.cumsum(flags, axis=1) * flags - 1
        self._choice = places[:, None] == ranks[:, None, :]  # (batch, m, n)

    def take(self, states: Tensor) -> Tensor:
        """`(batch, n, dim)` to `(batch, m, dim)`."""
        return tf.matmul(tf.cast(self._choice, states.dtype), keep(states, self._chosen))

    def take_ids(self, ids: Tensor) -> Tensor:
        """Integers, `(batch, n)` to `(batch, m)`."""
        return tf.reduce_sum(tf.cast(self._choice, ids.dtype) * ids[:, None, :], axis=-1)

    def put_back(self, states: Tensor) -> Tensor:
        """`(batch, m, dim)` to `(batch, n, dim)`, with zeros at the other words."""
        return tf.matmul(tf.cast(self._choice, states.dtype), states, transpose_a=True)
