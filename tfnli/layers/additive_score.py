"""The score of additive attention."""

from typing import Any

import keras
from keras import ops

from tfnli.layers.masks import Tensor


class AdditiveScore(keras.layers.Layer):
    """`vᵀ tanh(W x + b + query)`, from `(..., dim)` to `(...)`. `query` is already projected."""

    def __init__(self, hidden_dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_dim = hidden_dim

    def build(self, values_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(shape=(values_shape[-1], self.hidden_dim), name="kernel")
        self.bias = self.add_weight(shape=(self.hidden_dim,), initializer="zeros", name="bias")
        self.vector = self.add_weight(shape=(self.hidden_dim, 1), name="vector")

    def call(self, values: Tensor, query: Tensor | None = None) -> Tensor:
        hidden = ops.matmul(values, self.kernel) + self.bias
        return ops.matmul(ops.tanh(hidden if query is None else hidden + query), self.vector)[
            ..., 0
        ]
