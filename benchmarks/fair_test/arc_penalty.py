"""A comparison of two parses that has too few weights to learn a construction by heart."""

import keras
from keras import ops

from tfnli.layers.arc_agreement import NUM_AGREEMENTS, arc_agreement
from tfnli.layers.masks import HYPOTHESIS, Tensor, across, same_word

_GAIN = 5  # Adam moves a weight by about its rate a step, too little for so few to matter


class ArcPenalty(keras.layers.Layer):
    """`c − k max_i σ(wᵀ[f_i; f_head(i)] + b)`, `(batch,)`, to add to the log-odds of entailment.

    `f` are `arc_agreement`'s flags, and `i` ranges over the hypothesis's arcs whose words are both
    in the premise, but are not joined there by the same relation.
    """

    def build(self, heads_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(shape=(2 * NUM_AGREEMENTS, 1), initializer="zeros")
        self.bias, self.offset, self.price = (
            self.add_weight(shape=(), initializer="zeros") for _ in range(3)
        )

    def call(
        self, heads: Tensor, sentence_ids: Tensor, word_ids: Tensor, relation_ids: Tensor
    ) -> Tensor:
        from_head = ops.cast(heads[:, :, None] == ops.arange(ops.shape(heads)[1]), "float32")
        aligned = ops.cast(across(sentence_ids) & same_word(word_ids), "float32")
        own = arc_agreement(from_head, aligned, relation_ids)  # (batch, n, 6)
        above = ops.matmul(from_head, own)
        is_root = 1 - ops.sum(from_head, axis=-1)
        broken = own[..., 0] * (above[..., 0] + is_root) * (1 - own[..., 3])  # (batch, n)
        broken *= ops.cast(sentence_ids == HYPOTHESIS, "float32")
        scores = ops.matmul(ops.concatenate([own, above], axis=-1), self.kernel)[..., 0] + self.bias
        worst = ops.max(ops.sigmoid(_GAIN * scores) * broken, axis=1)
        return _GAIN * (self.offset - self.price * worst)
