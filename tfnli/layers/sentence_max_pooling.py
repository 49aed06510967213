"""Pool each sentence by its maximum."""

import keras
from keras import ops

from tfnli.layers.masks import HYPOTHESIS, PREMISE, Tensor


@keras.saving.register_keras_serializable(package="tfnli")
class SentenceMaxPooling(keras.layers.Layer):
    """The largest value of each feature in each sentence; zero for an empty sentence.

    The pooling of the superficial-words paper's appendix E. It is called like
    `CoAttentionPooling`.

    Example:
        >>> states = np.array([[[1.0], [3.0], [-2.0], [9.0]]])
        >>> [float(v[0, 0]) for v in SentenceMaxPooling()(states, np.array([[1, 1, 2, 0]]))]
        [3.0, -2.0]
    """

    def call(self, states: Tensor, sentence_ids: Tensor) -> tuple[Tensor, Tensor]:
        def pool(sentence: int) -> Tensor:
            members = ops.equal(sentence_ids, sentence)[..., None]  # (batch, n, 1)
            top = ops.max(ops.where(members, states, ops.full_like(states, -float("inf"))), axis=1)
            return ops.where(ops.any(members, axis=1), top, ops.zeros_like(top))

        return pool(PREMISE), pool(HYPOTHESIS)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        return None
