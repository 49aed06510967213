"""Pool each sentence by its mean and its maximum."""

import keras
from keras import ops

from tfnli.layers.masks import HYPOTHESIS, PREMISE, Tensor, keep
from tfnli.layers.sentence_max_pooling import SentenceMaxPooling


@keras.saving.register_keras_serializable(package="tfnli")
class SentenceMeanMaxPooling(SentenceMaxPooling):
    """`[mean; max]` of each sentence: the pooling of ESIM and CAFE.

    It is called like `CoAttentionPooling`.

    Example:
        >>> states = np.array([[[1.0], [3.0], [-2.0], [9.0]]])
        >>> SentenceMeanMaxPooling()(states, np.array([[1, 1, 2, 0]]))[0].numpy().tolist()
        [[2.0, 3.0]]
    """

    def call(self, states: Tensor, sentence_ids: Tensor) -> tuple[Tensor, Tensor]:
        def with_mean(sentence: int, top: Tensor) -> Tensor:
            members = ops.equal(sentence_ids, sentence)
            count = ops.sum(ops.cast(members, states.dtype), axis=1, keepdims=True)
            mean = ops.sum(keep(states, members), axis=1) / ops.maximum(count, 1)
            return ops.concatenate([mean, top], axis=-1)

        premise, hypothesis = super().call(states, sentence_ids)
        return with_mean(PREMISE, premise), with_mean(HYPOTHESIS, hypothesis)
