"""DeBERTa's attention between contents and relative positions (He et al. 2021, section 3.1)."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

Projection = Callable[[tf.Tensor], tf.Tensor]


class RelativePositions:
    """The embeddings of the distances that occur in a batch of `length` pieces.

    keras-nlp projects and scores all 512 of them, once for each pair.

    Args:
        table: `(2 buckets, dim)`, the normalised embeddings.
        max_length: the distance that falls into the last bucket.
    """

    def __init__(self, table: tf.Tensor, length: tf.Tensor, max_length: int) -> None:
        rows = _rows_by_distance(table.shape[0] // 2, max_length)
        distances = tf.range(1 - length, length + 1)  # one to spare, for `_skew`
        self._rising = tf.gather(table, tf.gather(rows, max_length + distances))
        self._falling = tf.gather(table, tf.gather(rows, max_length - distances))

    def scores(
        self,
        queries: tf.Tensor,
        keys: tf.Tensor,
        to_query: Projection,
        to_key: Projection,
        *,
        first_only: bool,
    ) -> tf.Tensor:
        """`q_i · K[δ(i − j)] + k_j · Q[δ(i − j)]`: `(batch, heads, pieces or 1, pieces)`."""
        length = tf.shape(keys)[2]

        def against(contents: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
            by_head = tf.reshape(positions, [-1, keys.shape[1], keys.shape[3]])
            return tf.einsum("bhid,thd->bhit", contents, by_head)  # (batch, heads, pieces, 2 n)

        to_position = against(queries, to_key(self._falling))
        from_position = tf.linalg.matrix_transpose(_skew(against(keys, to_query(self._rising))))
        if first_only:
            return to_position[..., length - 1 : -1] + from_position[:, :, :1]
        return _skew(to_position) + from_position


def _rows_by_distance(buckets: int, max_length: int) -> np.ndarray:
    """δ for the distances from `-max_length` on: exact when near, logarithmic when far."""
    distances, near = np.arange(-max_length, max_length + 1), buckets // 2
    sizes = np.abs(distances)
    share = np.log(np.maximum(sizes, near) / near) / np.log((max_length - 1) / near)
    bucketed = np.where(sizes <= near, sizes, np.ceil(share * (near - 1)) + near)
    return np.clip(np.sign(distances) * bucketed + buckets, 0, 2 * buckets - 1).astype(np.int32)


def _skew(scores: tf.Tensor) -> tf.Tensor:
    """`(batch, heads, n, 2 n)` to `out[i, j] = scores[i, j − i + n − 1]`, without a gather."""
    batch, heads, n = tf.shape(scores)[0], scores.shape[1], tf.shape(scores)[2]
    # The gradient of `tf.slice` is several times as fast as that of an index.
    flat = tf.slice(tf.reshape(scores, [-1, 2 * n * n]), [0, n - 1], [-1, n * (2 * n - 1)])
    rows = tf.slice(tf.reshape(flat, [-1, 2 * n - 1]), [0, 0], [-1, n])
    return tf.reshape(rows, [batch, heads, n, n])
