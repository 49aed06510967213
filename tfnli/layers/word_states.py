"""From a backbone's pieces to words."""

import keras
from keras import ops

from tfnli.layers.masks import Shape, Tensor


@keras.saving.register_keras_serializable(package="tfnli")
class WordStates(keras.layers.Layer):
    """Lets one piece stand for each word.

    Call arguments:
        states: `(batch, pieces, dim)`.
        word_pieces: `(batch, n)`, the position of each word's first piece.

    Example:
        >>> states = np.array([[[10.0], [11.0], [12.0]]])
        >>> WordStates()(states, np.array([[0, 2]])).numpy().tolist()
        [[[10.0], [12.0]]]
    """

    def call(self, states: Tensor, word_pieces: Tensor) -> Tensor:
        # A product, not a gather, whose gradient is a scatter that XLA runs slowly.
        choice = ops.one_hot(word_pieces, ops.shape(states)[1], dtype=states.dtype)
        return ops.matmul(choice, states)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        return None

    def compute_output_shape(self, states_shape: Shape, word_pieces_shape: Shape) -> Shape:
        return (*word_pieces_shape, states_shape[-1])
