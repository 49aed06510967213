"""Pool each sentence with attention that looks at the other."""

from typing import Any

import keras
from keras import ops

from tfnli.layers.masks import HYPOTHESIS, PREMISE, Shape, Tensor, both, keep, masked_softmax


@keras.saving.register_keras_serializable(package="tfnli")
class CoAttentionPooling(keras.layers.Layer):
    """One vector for each sentence.

    He, Wang and Zhang (2020), eqs. 3 to 7, with words as rows: `C = tanh(H_A W_c H_Bᵀ)`,
    `a_A = softmax(tanh(H_A W_A + C H_B W_B) w_A)`, `h_A = a_Aᵀ H_A`, and likewise for B with `Cᵀ`.
    As printed, eqs. 3 and 5 have each other's transposes, which do not fit the shapes.

    Args:
        hidden_dim: the width of the attention.

    Call arguments:
        states: `(batch, n, dim)`.
        sentence_ids: `(batch, n)`; 1 is the premise, 2 the hypothesis and 0 padding.

    Returns:
        The premise's and the hypothesis's vector, each `(batch, dim)`; zero for an empty sentence.

    Example:
        >>> states, sentence_ids = np.random.rand(1, 5, 8), np.array([[1, 1, 2, 2, 0]])
        >>> premise, hypothesis = CoAttentionPooling(hidden_dim=4)(states, sentence_ids)
        >>> tuple(premise.shape)
        (1, 8)
    """

    def __init__(self, hidden_dim: int = 512, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_dim = hidden_dim
        self.supports_masking = True

    def build(self, states_shape: tuple[int, ...]) -> None:
        dim = states_shape[-1]
        small = keras.initializers.RandomNormal(stddev=1 / dim)  # keeps tanh from saturating
        self.affinity = self.add_weight(shape=(dim, dim), initializer=small, name="affinity")
        shape = (dim, self.hidden_dim)
        self.premise_kernel = self.add_weight(shape=shape, name="premise_kernel")
        self.hypothesis_kernel = self.add_weight(shape=shape, name="hypothesis_kernel")
        self.premise_query = self.add_weight(shape=(self.hidden_dim, 1), name="premise_query")
        self.hypothesis_query = self.add_weight(shape=(self.hidden_dim, 1), name="hypothesis_query")

    def call(self, states: Tensor, sentence_ids: Tensor) -> tuple[Tensor, Tensor]:
        in_a, in_b = ops.equal(sentence_ids, PREMISE), ops.equal(sentence_ids, HYPOTHESIS)
        states = keep(states, ops.logical_or(in_a, in_b))
        scores = ops.matmul(ops.matmul(states, self.affinity), ops.swapaxes(states, 1, 2))
        affinity = ops.tanh(scores) * ops.cast(both(in_a, in_b), states.dtype)  # (batch, n, n)
        a = ops.matmul(states, self.premise_kernel)  # (batch, n, hidden_dim)
        b = ops.matmul(states, self.hypothesis_kernel)

        def pool(hidden: Tensor, query: Tensor, members: Tensor) -> Tensor:
            attention = masked_softmax(ops.matmul(hidden, query)[..., 0], members)  # Eqs. 4, 6
            return ops.sum(attention[..., None] * states, axis=1)  # Eq. 7

        hidden_a = ops.tanh(a + ops.matmul(affinity, b))  # Eq. 3
        hidden_b = ops.tanh(b + ops.matmul(ops.swapaxes(affinity, 1, 2), a))  # Eq. 5
        return pool(hidden_a, self.premise_query, in_a), pool(hidden_b, self.hypothesis_query, in_b)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        return None

    def compute_output_shape(self, states_shape: Shape) -> tuple[Shape, Shape]:
        shape = (states_shape[0], states_shape[-1])
        return shape, shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hidden_dim": self.hidden_dim}
