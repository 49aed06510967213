"""A factorisation machine."""

from typing import Any

import keras
from keras import ops

from tfnli.layers.masks import Tensor


class FactorizationMachine(keras.layers.Layer):
    """`b + wᵀx + Σ_{i<j} (v_iᵀv_j) x_i x_j`, from `(..., dim)` to `(..., 1)`."""

    def __init__(self, num_factors: int = 10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_factors = num_factors

    def build(self, values_shape: tuple[int, ...]) -> None:
        dim = values_shape[-1]
        self.bias = self.add_weight(shape=(1,), initializer="zeros", name="bias")
        self.kernel = self.add_weight(shape=(dim, 1), name="kernel")
        self.factors = self.add_weight(
            shape=(dim, self.num_factors), initializer="random_normal", name="factors"
        )

    def call(self, values: Tensor) -> Tensor:
        # The sum over pairs is half of the square of the sum, less the squares.
        squared_sum = ops.square(ops.matmul(values, self.factors))
        squares = ops.matmul(ops.square(values), ops.square(self.factors))
        pairs = 0.5 * ops.sum(squared_sum - squares, axis=-1, keepdims=True)
        return ops.matmul(values, self.kernel) + self.bias + pairs
