"""An LSTM or GRU that reads each sentence of a pair on its own."""

import functools
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from tfnli.layers.masks import Shape, Tensor, keep
from tfnli.layers.recurrence import lstm_update, recur

_GATES = {"lstm": 4, "gru": 3}


@keras.saving.register_keras_serializable(package="tfnli")
class SentenceRNN(keras.layers.Layer):
    """Gives what Keras's `LSTM` or `GRU` gives for each sentence alone.

    With its defaults, this is the BiLSTM of the superficial-words paper.

    Args:
        hidden_dim: the units in each direction.
        cell: "lstm" or "gru".
        bidirectional: also read backwards, and join the two directions.

    Call arguments:
        states: `(batch, n, dim)`.
        sentence_ids: `(batch, n)`; 1 is the premise, 2 the hypothesis and 0 padding.

    Returns:
        `(batch, n, directions × hidden_dim)`, zero at padding.

    Example:
        >>> tuple(SentenceRNN(4)(np.random.rand(1, 5, 8), np.array([[1, 1, 2, 2, 0]])).shape)
        (1, 5, 8)
    """

    def __init__(
        self,
        hidden_dim: int = 300,
        cell: str = "lstm",
        *,
        bidirectional: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if cell not in _GATES:
            raise ValueError(f"cell is one of {tuple(_GATES)}, not {cell!r}.")
        self.hidden_dim = hidden_dim
        self.cell = cell
        self.bidirectional = bidirectional
        self.supports_masking = True

    def build(self, states_shape: Shape) -> None:
        directions, width = 1 + self.bidirectional, _GATES[self.cell] * self.hidden_dim

        def each_direction(name: str, rows: int | None, initializer: str) -> keras.Variable:
            def draw(shape: tuple[int, ...], dtype: str) -> Tensor:
                make = keras.initializers.get
                return ops.stack([make(initializer)(shape[1:], dtype) for _ in range(shape[0])])

            return self.add_weight(shape=(directions, rows, width), initializer=draw, name=name)

        self.kernel = each_direction("kernel", states_shape[-1], "glorot_uniform")
        self.recurrent_kernel = each_direction("recurrent_kernel", self.hidden_dim, "orthogonal")
        bias = np.zeros((directions, width), np.float32)
        if self.cell == "lstm":
            bias[:, self.hidden_dim : 2 * self.hidden_dim] = 1  # remember, at first
        self.bias = self.add_weight(
            shape=bias.shape, initializer=keras.initializers.Constant(bias), name="bias"
        )

    def call(self, states: Tensor, sentence_ids: Tensor) -> Tensor:
        states = keep(states, ops.not_equal(sentence_ids, 0))
        # What does not depend on the previous word is one large product, outside the loop.
        parts = zip(ops.unstack(self.kernel), ops.unstack(self.bias), strict=True)
        inputs = [ops.matmul(states, kernel) + bias for kernel, bias in parts]
        step, num_states = (_lstm_step, 2) if self.cell == "lstm" else (_gru_step, 1)
        bound = functools.partial(step, tf.convert_to_tensor(self.recurrent_kernel))
        directions = recur(bound, inputs, sentence_ids, [self.hidden_dim] * num_states)
        return ops.concatenate(directions, axis=-1)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return (*states_shape[:2], (1 + self.bidirectional) * self.hidden_dim)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "hidden_dim": self.hidden_dim,
            "cell": self.cell,
            "bidirectional": self.bidirectional,
        }


def _lstm_step(kernel: Tensor, states: list[Tensor], inputs: Tensor) -> list[Tensor]:
    return lstm_update(inputs + tf.matmul(states[0], kernel), states[1])


def _gru_step(kernel: Tensor, states: list[Tensor], inputs: Tensor) -> list[Tensor]:
    update, reset, candidate = tf.split(inputs, 3, axis=-1)
    old_update, old_reset, old_candidate = tf.split(tf.matmul(states[0], kernel), 3, axis=-1)
    update = tf.sigmoid(update + old_update)
    candidate = tf.tanh(candidate + tf.sigmoid(reset + old_reset) * old_candidate)
    return [update * states[0] + (1 - update) * candidate]
