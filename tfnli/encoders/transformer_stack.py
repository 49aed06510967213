"""Run keras-nlp's transformer layers without spending work on padding."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfnli.layers.masks import Shape


@keras.saving.register_keras_serializable(package="tfnli")
class TransformerStack(keras.layers.Layer):
    """Gives what calling each `TransformerEncoder` in turn gives, faster.

    The real pieces of the whole batch are packed into one matrix, so that each dense layer is a
    single 2-D product that skips padding. Only attention sees the padded layout.

    Args:
        layers: built post-norm `keras_nlp.layers.TransformerEncoder`s, whose weights are used.
        first_only: return only the first piece's state, which spares most of the last layer.

    Call arguments:
        states: `(batch, pieces, dim)`.
        padding_mask: `(batch, pieces)`, 1 at real pieces, which come first.
    """

    def __init__(
        self, layers: Sequence[keras.layers.Layer], *, first_only: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.blocks = list(layers)
        self.first_only = first_only

    def build(self, states_shape: Shape) -> None:
        for block in self.blocks:
            if not block.built:
                block.build(states_shape)

    def call(
        self, states: tf.Tensor, padding_mask: tf.Tensor, training: bool | None = None
    ) -> tf.Tensor:
        layout = _Layout(padding_mask, self.blocks[0].num_heads)
        bias = tf.cast(1 - padding_mask[:, None, None, :], states.dtype) * -3e4
        rows = layout.pack(states)  # (real pieces, dim)
        for block in self.blocks:
            attention = block._self_attention_layer
            keys = layout.to_heads(_dense(attention.key_dense, rows))  # (batch, heads, pieces, _)
            values = layout.to_heads(_dense(attention.value_dense, rows))
            if self.first_only and block is self.blocks[-1]:
                rows = layout.firsts(rows)
                layout = _Layout(padding_mask[:, :1], block.num_heads)
            queries = layout.to_heads(_dense(attention.query_dense, rows))

            scores = tf.matmul(queries, keys, transpose_b=True) * keys.shape[-1] ** -0.5
            weights = attention._dropout_layer(tf.nn.softmax(scores + bias), training=training)
            mixed = _dense(attention.output_dense, layout.from_heads(tf.matmul(weights, values)))
            mixed = block._self_attention_dropout(mixed, training=training)
            rows = block._self_attention_layer_norm(rows + mixed)

            inner = block.activation(_dense(block._feedforward_intermediate_dense, rows))
            outer = _dense(block._feedforward_output_dense, inner)
            rows = block._feedforward_layer_norm(
                rows + block._feedforward_dropout(outer, training=training)
            )
        return layout.unpack(rows)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        batch, pieces, dim = states_shape
        return batch, 1 if self.first_only else pieces, dim

    def get_config(self) -> dict[str, Any]:
        layers = keras.saving.serialize_keras_object(self.blocks)
        return {**super().get_config(), "layers": layers, "first_only": self.first_only}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TransformerStack":
        return cls(**(config | {"layers": keras.saving.deserialize_keras_object(config["layers"])}))


def _dense(layer: keras.layers.Layer, rows: tf.Tensor) -> tf.Tensor:
    """A `Dense` or `EinsumDense` as the 2-D product and bias that TensorFlow fuses."""
    kernel = tf.reshape(tf.cast(layer.kernel, rows.dtype), [rows.shape[-1], -1])
    bias = tf.reshape(tf.cast(layer.bias, rows.dtype), [-1])
    return tf.nn.bias_add(tf.matmul(rows, kernel), bias)


class _Layout:
    """Moves between a padded batch, its packed rows, and attention's heads."""

    def __init__(self, padding_mask: tf.Tensor, num_heads: int) -> None:
        self._batch, self._length = tf.shape(padding_mask)[0], tf.shape(padding_mask)[1]
        self._heads = num_heads
        # XLA needs shapes that do not depend on the data, so there the padding stays in.
        self._packed = tf.__internal__.get_enclosing_xla_context() is None
        if self._packed:
            flat = tf.reshape(padding_mask, [-1])
            self._places = tf.cast(tf.where(flat)[:, 0], tf.int32)  # of each row
            # The row of each place. Padding repeats its pair's last row.
            self._rows = tf.reshape(tf.cumsum(flat) - 1, [self._batch, self._length])
            heads = tf.range(num_heads)
            self._to_heads = self._rows[:, None, :] * num_heads + heads[:, None]
            pair, piece = (
                self._places[:, None] // self._length,
                self._places[:, None] % self._length,
            )
            self._from_heads = (pair * num_heads + heads) * self._length + piece

    def pack(self, states: tf.Tensor) -> tf.Tensor:
        rows = tf.reshape(states, [-1, states.shape[-1]])
        return tf.gather(rows, self._places) if self._packed else rows

    def unpack(self, rows: tf.Tensor) -> tf.Tensor:
        if self._packed:
            return tf.gather(rows, self._rows)
        return tf.reshape(rows, [self._batch, self._length, rows.shape[-1]])

    def firsts(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(rows, self._rows[:, 0]) if self._packed else self.unpack(rows)[:, 0]

    def to_heads(self, rows: tf.Tensor) -> tf.Tensor:
        width = rows.shape[-1] // self._heads
        if self._packed:
            return tf.gather(tf.reshape(rows, [-1, width]), self._to_heads)
        split = tf.reshape(rows, [self._batch, self._length, self._heads, width])
        return tf.transpose(split, [0, 2, 1, 3])

    def from_heads(self, heads: tf.Tensor) -> tf.Tensor:
        width = heads.shape[-1]
        if self._packed:
            rows = tf.gather(tf.reshape(heads, [-1, width]), self._from_heads)
        else:
            rows = tf.transpose(heads, [0, 2, 1, 3])
        return tf.reshape(rows, [-1, self._heads * width])
