"""A classifier that is trained with the superficial part of its logits projected out."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops
from keras.layers import Dense

from tfnli.layers.masks import Shape, Tensor
from tfnli.layers.pair_classifier import compare
from tfnli.layers.sublayers import sublayer

_RIDGE = 1e-4  # F_G often has less than full rank: its rows are equal where no word is shared


@keras.saving.register_keras_serializable(package="tfnli")
class HEXClassifier(keras.layers.Layer):
    """HEX (Wang, He and Xing 2019).

    `h` and `g` are tanh layers over `[a, b, |a − b|, a ⊙ b]` of the whole sentences and of their
    superficial part, scaled to a mean square of 1 in each pair. One output layer gives `F_A` from
    `[h, g]`, `F_G` from `[0, g]` and `F_P` from `[h, 0]`. Training gets
    `F_A − F_G (F_GᵀF_G)⁻¹ F_GᵀF_A`, which depends on the rest of the batch. Prediction gets `F_P`,
    and so does a training batch with no more pairs than classes, of which nothing would be left.
    The batch is one replica's, so training changes with the number of replicas. Under XLA it also
    holds the copies that fill a short batch.

    Args:
        num_classes: the number of logits.
        hidden_dim: the width of `h` and of `g`.
        dropout: applied to the features.

    Call arguments:
        premise, hypothesis: `(batch, dim)`.
        shared_premise, shared_hypothesis: `(batch, other dim)`, from `OverlapEncoder`.

    Example:
        >>> tuple(HEXClassifier(3, hidden_dim=4)(*np.random.rand(4, 2, 8)).shape)
        (2, 3)
    """

    def __init__(
        self, num_classes: int, *, hidden_dim: int = 300, dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.num_classes = num_classes
        self.hidden_dim = hidden_dim
        self.dropout = dropout
        self.feature_dropout = keras.layers.Dropout(
            dropout, dtype=self.dtype_policy, name="dropout"
        )

    def build(self, premise_shape: tuple[int, ...], shared_premise_shape: tuple[int, ...]) -> None:
        dim = self.hidden_dim
        self.whole = sublayer(self, Dense, "whole", 4 * premise_shape[-1], dim, "tanh")
        self.shared = sublayer(self, Dense, "shared", 4 * shared_premise_shape[-1], dim, "tanh")
        self.logits_dense = sublayer(self, Dense, "logits", 2 * dim, self.num_classes)

    def call(
        self,
        premise: Tensor,
        hypothesis: Tensor,
        shared_premise: Tensor,
        shared_hypothesis: Tensor,
        training: bool | None = None,
    ) -> Tensor:
        def hidden(dense: Dense, a: Tensor, b: Tensor) -> Tensor:
            values = dense(self.feature_dropout(compare(a, b, absolute=True), training=training))
            return values * ops.rsqrt(ops.mean(ops.square(values), axis=-1, keepdims=True) + 1e-3)

        def logits(first: Tensor, second: Tensor) -> Tensor:
            return self.logits_dense(ops.concatenate([first, second], axis=-1))

        h = hidden(self.whole, premise, hypothesis)
        f_p = logits(h, ops.zeros_like(h))
        if not training:
            return f_p
        g = hidden(self.shared, shared_premise, shared_hypothesis)
        f_a, f_g = (tf.cast(logits(first, g), tf.float32) for first in (h, ops.zeros_like(h)))
        gram = tf.matmul(f_g, f_g, transpose_a=True)
        ridge = _RIDGE * (1 + tf.stop_gradient(tf.reduce_max(gram))) * tf.eye(self.num_classes)
        overlap = tf.matmul(f_g, f_a, transpose_a=True)
        f_l = f_a - tf.matmul(f_g, tf.linalg.solve(gram + ridge, overlap))
        return tf.where(tf.shape(h)[0] > self.num_classes, tf.cast(f_l, f_p.dtype), f_p)

    def compute_output_shape(self, premise_shape: Shape) -> Shape:
        return premise_shape[0], self.num_classes

    def get_config(self) -> dict[str, Any]:
        sizes = {"num_classes": self.num_classes, "hidden_dim": self.hidden_dim}
        return {**super().get_config(), **sizes, "dropout": self.dropout}
