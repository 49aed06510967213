"""A highway network."""

from typing import Any

import keras
from keras.layers import Dense

from tfnli.layers.masks import Tensor
from tfnli.layers.sublayers import sublayer


class Highway(keras.layers.Layer):
    """`x ← T ⊙ ReLU(W x) + (1 − T) ⊙ x` with `T = σ(W_T x)`, `num_layers` times.

    An input that is not `hidden_dim` wide is first projected, with a ReLU.
    """

    def __init__(self, hidden_dim: int, num_layers: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_dim, self.num_layers = hidden_dim, num_layers

    def build(self, values_shape: tuple[Any, ...]) -> None:
        dim, rounds = self.hidden_dim, range(self.num_layers)
        self.projection = None
        if values_shape[-1] != dim:
            self.projection = sublayer(self, Dense, "projection", values_shape[-1], dim, "relu")
        self.transforms = [
            sublayer(self, Dense, f"transform_{i}", dim, dim, "relu") for i in rounds
        ]
        self.gates = [sublayer(self, Dense, f"gate_{i}", dim, dim, "sigmoid") for i in rounds]

    def call(self, values: Tensor) -> Tensor:
        if self.projection is not None:
            values = self.projection(values)
        for transform, gate in zip(self.transforms, self.gates, strict=True):
            share = gate(values)
            values = share * transform(values) + (1 - share) * values
        return values
