"""Run keras-nlp's transformer layers without spending work on padding."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfnli.encoders.packing import Packing
from tfnli.encoders.relative_positions import RelativePositions
from tfnli.layers.dropout import drop
from tfnli.layers.masks import Shape

_SUBLAYERS = ("layers", "relative_embeddings", "adapters")


@keras.saving.register_keras_serializable(package="tfnli")
class TransformerStack(keras.layers.Layer):
    """Gives what calling each `TransformerEncoder` in turn gives, faster.

    The real pieces of the whole batch are packed into one matrix, so that each dense layer is a
    single 2-D product that skips padding. Only attention sees the padded layout.

    Args:
        layers: built post-norm `keras_nlp.layers.TransformerEncoder`s, whose weights are used, or
            the layers of a `DebertaV3Backbone`.
        relative_embeddings: that backbone's layer of this name.
        adapters: layers whose output is added to that of a projection, keyed like "0_query".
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
        relative_embeddings: keras.layers.Layer | None = None,
        adapters: Mapping[str, keras.layers.Layer] | None = None,
        first_only: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.blocks = list(layers)
        self.relative_embeddings = relative_embeddings
        self.adapters = dict(adapters or {})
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
        positions = self._positions(tf.shape(states)[1], training)
        for index, block in enumerate(self.blocks):
            attention = block._self_attention_layer
            dense = {
                part: functools.partial(_dense, layer, self.adapters.get(f"{index}_{part}"))
                for part, layer in projections(block).items()
            }
            shape = attention._key_dense.kernel.shape[1:]  # heads, and the width of each
            keys = _to_heads(packing, dense["key"](rows), shape)  # (batch, heads, pieces, _)
            values = _to_heads(packing, dense["value"](rows), shape)
            first_only = self.first_only and block is self.blocks[-1]
            if first_only:
                rows = packing.unpack(rows)[:, 0]
                packing = Packing(padding_mask[:, :1], full=True)
            queries = _to_heads(packing, dense["query"](rows), shape)

            scores = tf.matmul(queries, keys, transpose_b=True)
            if positions is None:
                scores, dropout = scores * shape[1] ** -0.5, attention._dropout_layer
            else:
                scores += positions.scores(
                    queries, keys, dense["query"], dense["key"], first_only=first_only
                )
                scores, dropout = scores * attention.scale_factor, attention._attn_dropout_layer
            weights = drop(dropout, tf.nn.softmax(scores + bias), training)
            mixed = tf.transpose(tf.matmul(weights, values), [0, 2, 1, 3])
            mixed = dense["output"](packing.pack(mixed))
            mixed = drop(block._self_attention_dropout, mixed, training)
            rows = block._self_attention_layer_norm(rows + mixed)

            outer = dense["outer"](block.activation(dense["inner"](rows)))
            rows = block._feedforward_layer_norm(
                rows + drop(block._feedforward_dropout, outer, training)
            )
        return packing.unpack(rows)

    def _positions(self, length: tf.Tensor, training: bool | None) -> RelativePositions | None:
        layer = self.relative_embeddings
        if layer is None:
            return None
        # The layer repeats its normalised table for each row of its input.
        table = drop(self.input_dropout, layer(tf.zeros([1, 1, 1]))[0], training)
        return RelativePositions(table, length, self.blocks[0].max_position_embeddings)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        batch, pieces, dim = states_shape
        return batch, 1 if self.first_only else pieces, dim

    def get_config(self) -> dict[str, Any]:
        parts = [self.blocks, self.relative_embeddings, dict(self.adapters)]
        return {
            **super().get_config(),
            **dict(zip(_SUBLAYERS, keras.saving.serialize_keras_object(parts), strict=True)),
            "first_only": self.first_only,
            "dropout": self.input_dropout.rate,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TransformerStack":
        parts = {name: keras.saving.deserialize_keras_object(config[name]) for name in _SUBLAYERS}
        return cls(**(config | parts))


def projections(block: keras.layers.Layer) -> dict[str, keras.layers.Layer]:
    """The six dense layers of one of keras-nlp's transformer layers."""
    attention = block._self_attention_layer
    return {
        "query": attention._query_dense,
        "key": attention._key_dense,
        "value": attention._value_dense,
        "output": attention._output_dense,
        "inner": block._feedforward_intermediate_dense,
        "outer": block._feedforward_output_dense,
    }


def _dense(
    layer: keras.layers.Layer, adapter: keras.layers.Layer | None, rows: tf.Tensor
) -> tf.Tensor:
    """A `Dense` or `EinsumDense` as a 2-D product and a bias."""
    kernel = tf.reshape(tf.cast(layer.kernel, rows.dtype), [rows.shape[-1], -1])
    bias = tf.reshape(tf.cast(layer.bias, rows.dtype), [-1])
    # The extra axis keeps TensorFlow from fusing the two. On a CPU, oneDNN's fused kernel makes
    # the whole model a third slower than its plain product does.
    result = tf.squeeze(tf.matmul(rows, kernel)[None] + bias, axis=0)
    return result if adapter is None else result + adapter(rows)


def _to_heads(packing: Packing, rows: tf.Tensor, shape: Sequence[int]) -> tf.Tensor:
    return tf.transpose(packing.unpack(rows, shape), [0, 2, 1, 3])
