"""LoRA (Hu et al. 2022): a trained change of low rank to a frozen kernel."""

import re
from typing import Any

import keras
import numpy as np
import tensorflow as tf

_KERNEL = re.compile(r"(_decoder)?_layer_(\d+)/(cross_)?(?:\w+/)?(\w+)/kernel$")
_PARTS = {
    "attention_output": "output",
    "feedforward_intermediate_dense": "inner",
    "feedforward_output_dense": "outer",
}


def adaptable_kernels(model: keras.Model, top: int = 0) -> dict[str, keras.Variable]:
    """The kernels of a backbone's layers, or of the `top` ones, by names like "0_query"."""
    kernels, lowest = {}, model.num_layers - top if top else 0
    for weight in model.weights:
        if found := _KERNEL.search(weight.path):
            decoder, index, cross, part = found.groups("")
            if int(index) >= lowest:
                kernels[f"{index}{decoder}_{cross}{_PARTS.get(part, part)}"] = weight
    return kernels


def at_rank(name: str, array: np.ndarray, rank: int) -> np.ndarray:
    """An adapter's stored `down` or `up`, filled up to `rank` with zeros, which change nothing."""
    padding = [(0, 0), (0, 0)]
    axis = 1 if name.endswith("/down") else 0
    padding[axis] = 0, max(rank - array.shape[axis], 0)
    return np.pad(array, padding)


@keras.saving.register_keras_serializable(package="tfnli")
class LowRankAdapter(keras.layers.Layer):
    """`x A B`, to be added to `x W`. `B` starts at zero.

    Keras's own `enable_lora` forms `W + A B`, whose gradient costs as much as training `W`.
    """

    def __init__(self, input_dim: int, output_dim: int, rank: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_dim, self.output_dim, self.rank = input_dim, output_dim, rank
        spread = keras.initializers.VarianceScaling()
        self.down = self.add_weight(shape=(input_dim, rank), initializer=spread, name="down")
        self.up = self.add_weight(shape=(rank, output_dim), initializer="zeros", name="up")
        self.built = True

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.matmul(tf.matmul(rows, self.down), self.up)

    def added_to(self, kernel: keras.Variable) -> tf.Tensor:
        """`W + A B`, in `W`'s own precision."""
        change = tf.reshape(tf.matmul(self.down, self.up), kernel.shape)
        return tf.cast(kernel, kernel.dtype) + tf.cast(change, kernel.dtype)

    def merge_into(self, kernel: keras.Variable) -> None:
        """Add `A B` to `kernel`, after which the adapter is not needed."""
        kernel.assign(kernel.numpy() + (self.down.numpy() @ self.up.numpy()).reshape(kernel.shape))

    def get_config(self) -> dict[str, Any]:
        sizes = {"input_dim": self.input_dim, "output_dim": self.output_dim, "rank": self.rank}
        return {**super().get_config(), **sizes}
