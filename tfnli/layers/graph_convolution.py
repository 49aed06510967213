"""Spektral's graph convolution, for batches of weighted adjacency matrices under Keras 3."""

from typing import Any

from keras import ops
from spektral.layers import GCNConv

from tfnli.layers.masks import Shape, Tensor


class GraphConvolution(GCNConv):
    """`Σ_j A_ij (W h_j + b)`: the bias belongs to each message, so a node with no edge gets 0."""

    def __init__(self, channels: int, *, edge_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(channels, use_bias=False, **kwargs)
        self.edge_bias = edge_bias

    def build(self, input_shape: list[Shape]) -> None:
        if self.edge_bias:
            self.bias = self.add_weight(shape=(self.channels,), initializer="zeros", name="bias")
        super().build(input_shape)

    def call(self, inputs: list[Tensor], mask: Any = None) -> Tensor:
        # Keras 3 passes mask=[None, None], which GCNConv would multiply by. Padding has no edges.
        messages = super().call(inputs)
        if self.edge_bias:
            messages += ops.sum(inputs[1], axis=-1, keepdims=True) * self.bias
        return messages
