"""What the matchers have in common."""

from typing import Any

import keras

from tfnli.layers.masks import Shape


class Matcher(keras.layers.Layer):
    """The superficial-words paper's "standard NLI module": words in, one state a word out.

    Args:
        hidden_dim: the width of the layers inside, and of each direction of a recurrent one.
        dropout: applied between those layers.

    Call arguments:
        states: `(batch, n, dim)`.
        sentence_ids: `(batch, n)`; 1 is the premise, 2 the hypothesis and 0 padding.

    Returns:
        `(batch, n, directions × hidden_dim)`, zero at padding.
    """

    directions = 1

    def __init__(self, hidden_dim: int = 300, *, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_dim = hidden_dim
        self.dropout = dropout
        self.inner_dropout = keras.layers.Dropout(dropout, dtype=self.dtype_policy, name="dropout")
        self.supports_masking = True

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return (*states_shape[:2], self.directions * self.hidden_dim)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hidden_dim": self.hidden_dim, "dropout": self.dropout}
