"""Run keras-nlp's transformer layers without spending work on padding."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfnli.encoders.packing import Packing
from tfnli.layers.dropout import drop
from tfnli.layers.masks import Shape


@keras.saving.register_keras_serializable(package="tfnli")
class TransformerStack(keras.layers.Layer):
    """Gives what calling each `TransformerEncoder` in turn gives, faster.

    The real pieces of the whole batch are packed into one matrix, so that each dense layer is a
    single 2-D product that skips padding. Only attention sees the padded layout.

    Args:
        layers: built post-norm `keras_nlp.layers.TransformerEncoder`s, whose weights are used.
        first_only: return only the first piece's state, which spares most of the last layer.
        dropout: applied to the incoming states.

    Call arguments:
        states: `(batch, pieces, dim)`.
        padding_mask: `(batch, pieces)`, 1 at real pieces, which come first.
    """

    def __init__(
        self,
        layers: Sequence[keras.layers.Layer],
        *,
        first_only: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.blocks = list(layers)
        self.first_only = first_only
        self.input_dropout = keras.layers.Dropout(dropout, dtype=self.dtype_policy, name="dropout")

    def build(self, states_shape: Shape) -> None:
        for block in self.blocks:
            if not block.built:
                block.build(states_shape)

    def call(
        self, states: tf.Tensor, padding_mask: tf.Tensor, training: bool | None = None
    ) -> tf.Tensor:
        packing = Packing(padding_mask)
        bias = tf.cast(1 - padding_mask[:, None, None, :], states.dtype) * -3e4
        rows = drop(self.input_dropout, packing.pack(states), training)  # (real pieces, dim)
        for block in self.blocks:
            attention = block._self_attention_layer
            keys = _to_heads(packing, attention.key_dense, rows)  # (batch, heads, pieces, _)
            values = _to_heads(packing, attention.value_dense, rows)
            if self.first_only and block is self.blocks[-1]:
                rows = packing.unpack(rows)[:, 0]
                packing = Packing(padding_mask[:, :1], full=True)
            queries = _to_heads(packing, attention.query_dense, rows)

            scores = tf.matmul(queries, keys, transpose_b=True) * keys.shape[-1] ** -0.5
            weights = drop(attention._dropout_layer, tf.nn.softmax(scores + bias), training)
            mixed = tf.transpose(tf.matmul(weights, values), [0, 2, 1, 3])
            mixed = _dense(attention.output_dense, packing.pack(mixed))
            mixed = drop(block._self_attention_dropout, mixed, training)
            rows = block._self_attention_layer_norm(rows + mixed)

            inner = block.activation(_dense(block._feedforward_intermediate_dense, rows))
            outer = _dense(block._feedforward_output_dense, inner)
            rows = block._feedforward_layer_norm(
                rows + drop(block._feedforward_dropout, outer, training)
            )
        return packing.unpack(rows)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        batch, pieces, dim = states_shape
        return batch, 1 if self.first_only else pieces, dim

    def get_config(self) -> dict[str, Any]:
        layers = keras.saving.serialize_keras_object(self.blocks)
        return {
            **super().get_config(),
            "layers": layers,
            "first_only": self.first_only,
            "dropout": self.input_dropout.rate,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TransformerStack":
        return cls(**(config | {"layers": keras.saving.deserialize_keras_object(config["layers"])}))


def _dense(layer: keras.layers.Layer, rows: tf.Tensor) -> tf.Tensor:
    """A `Dense` or `EinsumDense` as a 2-D product and a bias."""
    kernel = tf.reshape(tf.cast(layer.kernel, rows.dtype), [rows.shape[-1], -1])
    bias = tf.reshape(tf.cast(layer.bias, rows.dtype), [-1])
    # The extra axis keeps TensorFlow from fusing the two. On a CPU, oneDNN's fused kernel makes
    # the whole model a third slower than its plain product does.
    return tf.squeeze(tf.matmul(rows, kernel)[None] + bias, axis=0)


def _to_heads(packing: Packing, projection: keras.layers.Layer, rows: tf.Tensor) -> tf.Tensor:
    padded = packing.unpack(_dense(projection, rows), shape=projection.kernel.shape[1:])
    return tf.transpose(padded, [0, 2, 1, 3])
