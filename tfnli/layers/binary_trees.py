"""From dependency heads to the shifts and reductions of a binary tree."""

import tensorflow as tf

from tfnli.layers.masks import Tensor

_DOUBLINGS = 9  # ancestors are followed 2⁹ arcs up; a deeper tree still gives a binary one


def count_reductions(heads: Tensor, real: Tensor) -> Tensor:
    """How many REDUCEs follow each word's SHIFT: `(batch, n)`, for one sentence a row.

    A head joins its right dependents and then its left ones, the nearest first. That is, the gap
    between two neighbours closes the sooner, the deeper their lowest common ancestor lies. Said so,
    the rule also covers crossing arcs and several roots, and the words keep their order.

    Args:
        heads: `(batch, n)`, the position of each word's head, -1 for a root.
        real: `(batch, n)`, false at the padding, which comes last.
    """
    n = tf.shape(heads)[1]
    places = tf.range(n)
    above = tf.cast(heads[:, :, None] == places, tf.float32) + tf.eye(n)
    for _ in range(_DOUBLINGS):
        above = tf.minimum(tf.matmul(above, above), 1)
    ancestors = tf.cast(above, tf.int32)  # at i, j: j is i or above it

    # Gap g lies between words g and g + 1.
    common = ancestors * tf.pad(ancestors[:, 1:], [[0, 0], [0, 1], [0, 0]])
    depths = tf.reduce_sum(ancestors, axis=-1)
    lowest = tf.argmax(common * depths[:, None, :], axis=-1, output_type=tf.int32)
    among_siblings = tf.where(lowest > places, 2 * n - places, places)
    lateness = among_siblings - 3 * n * tf.reduce_sum(common, axis=-1)
    is_gap = tf.pad(real[:, 1:], [[0, 0], [0, 1]])

    # A gap's phrase reaches to the next gap that closes later, or to the end of the sentence.
    stops = (lateness[:, None, :] > lateness[:, :, None]) | ~is_gap[:, None, :]
    ends = tf.reduce_min(tf.where(stops & (places > places[:, None]), places, n), axis=-1)
    return tf.reduce_sum(tf.cast((ends[:, :, None] == places) & is_gap[:, :, None], tf.int32), 1)
