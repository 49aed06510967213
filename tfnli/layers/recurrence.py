"""Run a recurrent cell along a pair, each sentence from a fresh state."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tfnli.layers.masks import Tensor, keep

Step = Callable[[list[Tensor], Tensor], list[Tensor]]


def recur(
    step: Step, inputs: Sequence[Tensor], sentence_ids: Tensor, widths: Sequence[int]
) -> list[Tensor]:
    """The first of a cell's states at each word: `(batch, n, widths[0])` for each direction.

    Keras's recurrent layers cannot start afresh in the middle of an axis, and on a GPU they put
    cuDNN into an export. This is one loop of plain ops for both directions.

    Args:
        step: from the states, each `(directions, batch, width)`, and one word's inputs,
            `(directions, batch, dim)`, to the new states.
        inputs: `(batch, n, dim)` for the forward direction and, optionally, for the backward one.
        sentence_ids: `(batch, n)`; 0 is padding, which is zero in the result.
        widths: the width of each state.
    """

    def in_reading_order(values: Tensor, backward: int) -> Tensor:
        return tf.reverse(values, [0]) if backward else values

    def by_step(directions: Sequence[Tensor]) -> Tensor:
        turned = [in_reading_order(tf.transpose(v, [1, 0, 2]), d) for d, v in enumerate(directions)]
        return tf.stack(turned, axis=1)  # (n, directions, batch, dim)

    dtype = inputs[0].dtype
    ids = by_step([sentence_ids[..., None]] * len(inputs))
    continues = tf.cast(ids == tf.concat([ids[:1], ids[:-1]], axis=0), dtype)
    start = [tf.zeros([len(inputs), tf.shape(sentence_ids)[0], width], dtype) for width in widths]
    outputs = tf.scan(
        lambda states, word: step([state * word[1] for state in states], word[0]),
        (by_step(inputs), continues),
        start,
    )[0]
    return [
        keep(tf.transpose(in_reading_order(values, direction), [1, 0, 2]), sentence_ids != 0)
        for direction, values in enumerate(tf.unstack(outputs, len(inputs), axis=1))
    ]


def lstm_update(gates: Tensor, memory: Tensor) -> list[Tensor]:
    """An LSTM's output and memory, from its input, forget, candidate and output activations."""
    write, forget, candidate, read = tf.split(gates, 4, axis=-1)
    memory = tf.sigmoid(forget) * memory + tf.sigmoid(write) * tf.tanh(candidate)
    return [tf.sigmoid(read) * tf.tanh(memory), memory]
