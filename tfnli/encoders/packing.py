"""Move between a padded batch and the matrix of its real pieces."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Sequence

import tensorflow as tf

_capacity: contextvars.ContextVar[tf.Tensor | None] = contextvars.ContextVar("rows", default=None)


@contextlib.contextmanager
def packing_into(rows: tf.Tensor) -> Iterator[None]:
    """Promise that the batches traced inside have at most `rows` real pieces.

    XLA needs shapes that do not depend on the data. Without this promise, it keeps the padding.
    """
    token = _capacity.set(rows)
    try:
        yield
    finally:
        _capacity.reset(token)


class Packing:
    """Where each real piece of `padding_mask` lies. `full` says that there is no padding."""

    def __init__(self, padding_mask: tf.Tensor, *, full: bool = False) -> None:
        self._shape = tf.shape(padding_mask)[0], tf.shape(padding_mask)[1]
        # Made once for each inner shape, since a single pair pays for every small operation.
        self._padded_shape = functools.cache(lambda *inner: tf.stack([*self._shape, *inner]))
        in_xla = tf.__internal__.get_enclosing_xla_context() is not None
        self._reshapes = full or (in_xla and _capacity.get() is None)
        if self._reshapes:
            return
        real = tf.reshape(padding_mask, [-1])
        count = tf.reduce_sum(real)
        num_rows = _capacity.get() if in_xla else count
        rows = tf.maximum(tf.cumsum(real) - 1, 0)
        places = tf.math.unsorted_segment_sum(tf.range(tf.size(real)) * real, rows, num_rows)
        self._to_rows = places, tf.range(num_rows) < count
        self._to_places = rows, real > 0

    def pack(self, padded: tf.Tensor) -> tf.Tensor:
        """`(batch, pieces, ...)` to `(rows, dim)`."""
        flat = tf.reshape(padded, [-1, padded.shape[2:].num_elements()])
        return flat if self._reshapes else _move(flat, self._to_rows, self._to_places)

    def unpack(self, rows: tf.Tensor, shape: Sequence[int] = ()) -> tf.Tensor:
        """`(rows, dim)` to `(batch, pieces, dim)`, or `(batch, pieces, *shape)`."""
        flat = rows if self._reshapes else _move(rows, self._to_places, self._to_rows)
        return tf.reshape(flat, self._padded_shape(*(shape or rows.shape[1:])))


Route = tuple[tf.Tensor, tf.Tensor]  # the source of each row, and whether the row is real


def _move(values: tf.Tensor, there: Route, back: Route) -> tf.Tensor:
    """Gather rows. One that is not real repeats a real one, and nothing may depend on it."""

    # Real rows move one to one, so the gradient is the way back, which beats a scatter.
    @tf.custom_gradient
    def gather(values: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            return tf.gather(upstream, back[0]) * tf.cast(back[1], upstream.dtype)[:, None]

        return tf.gather(values, there[0]), gradient

    # A SavedModel would store each custom gradient, and it needs none.
    return tf.gather(values, there[0]) if _capacity.get() is None else gather(values)
