"""Let each sentence's last word stand for it."""

import keras
from keras import ops

from tfnli.layers.masks import HYPOTHESIS, PREMISE, Tensor, keep


@keras.saving.register_keras_serializable(package="tfnli")
class SentenceEndPooling(keras.layers.Layer):
    """The state of each sentence's last word, where `SPINN` leaves the root of its tree.

    It is called like `CoAttentionPooling`.

    Example:
        >>> states = np.array([[[5.0], [3.0], [-2.0], [9.0]]])
        >>> [float(v[0, 0]) for v in SentenceEndPooling()(states, np.array([[1, 1, 2, 0]]))]
        [3.0, -2.0]
    """

    def call(self, states: Tensor, sentence_ids: Tensor) -> tuple[Tensor, Tensor]:
        following = ops.pad(sentence_ids[:, 1:], [[0, 0], [0, 1]])
        ends = ops.where(ops.equal(sentence_ids, following), 0, sentence_ids)
        premise, hypothesis = (keep(states, ops.equal(ends, s)) for s in (PREMISE, HYPOTHESIS))
        return ops.sum(premise, axis=1), ops.sum(hypothesis, axis=1)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        return None
