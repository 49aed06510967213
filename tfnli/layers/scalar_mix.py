"""ELMo's learned mix of layers."""

from typing import Any

import keras
from keras import ops

from tfnli.layers.masks import Shape, Tensor


@keras.saving.register_keras_serializable(package="tfnli")
class ScalarMix(keras.layers.Layer):
    """`γ Σ_k softmax(s)_k h_k` (Peters et al. 2018). It starts as the mean.

    Args:
        num_layers: how many layers lie side by side on the last axis of the input.

    Example:
        >>> ScalarMix(2)(np.array([[[1.0, 2.0, 3.0, 6.0]]])).numpy().tolist()
        [[[2.0, 4.0]]]
    """

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_layers = num_layers
        self.supports_masking = True

    def build(self, states_shape: Shape) -> None:
        self.scores = self.add_weight(shape=(self.num_layers,), initializer="zeros", name="scores")
        self.scale = self.add_weight(shape=(1,), initializer="ones", name="scale")

    def call(self, states: Tensor) -> Tensor:
        shares = self.scale * ops.softmax(self.scores)
        layers = ops.split(states, self.num_layers, axis=-1)
        return sum(shares[index] * layer for index, layer in enumerate(layers))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "num_layers": self.num_layers}
