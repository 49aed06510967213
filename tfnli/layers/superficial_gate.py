"""The gate that discards superficial words."""

from typing import Any

import keras
from keras import ops

from tfnli.layers.masks import Shape, Tensor, same_word


@keras.saving.register_keras_serializable(package="tfnli")
class SuperficialGate(keras.layers.Layer):
    """Scales each word's embedding by how much its meaning matters.

    "Robust natural language representation learning for natural language inference by projecting
    superficial words out", eqs. 7 and 8: `α = σ(M [E w; t] + b)` and `e = α E w`, where `t` says
    whether the word occurs in both sentences.

    Args:
        discard_words: False returns the embeddings as they are, so that α acts only in
            `CorrespondenceGCN`: the paper's -word ablation.
        start_open: scale by `1 − λ(1 − α)` with a learned λ that starts at 0, so that adding the
            gate to a trained model changes nothing at first.
        initial_bias: the starting value of `b`. Above 0, words start out mostly kept.
        initial_overlap_weight: unless it is 0, `M` starts as `[0, …, 0, this]` and not at random.
            Below 0, shared words start out as the superficial ones. Adam moves a weight by at most
            about the learning rate a step, so a run of a few hundred steps cannot learn that.

    Call arguments:
        embeddings: `(batch, n, dim)`, static embeddings.
        overlaps: `(batch, n)`, 0 or 1.
        word_ids: optional `(batch, n)`; equal ids are the same word, and 0 is padding. `E w` is
            then the mean over all of a word's occurrences, so that α is equal at each of them
            even where their embeddings differ ("The" and "the").
        piece_words: optional `(batch, pieces)`, for `embeddings` of subword pieces: the position
            of each piece's word, or -1. `E w` is the mean over the word's pieces, and a piece
            that belongs to no word, such as a separator, is not scaled. α = 0 hides a word, but
            not how many pieces it has.

    Returns:
        The gated embeddings, and α `(batch, n)`.

    Example:
        >>> embeddings, overlaps = np.random.rand(2, 5, 8), np.random.randint(0, 2, (2, 5))
        >>> gated, alpha = SuperficialGate()(embeddings, overlaps)
        >>> tuple(gated.shape), tuple(alpha.shape)
        ((2, 5, 8), (2, 5))
    """

    def __init__(
        self,
        *,
        discard_words: bool = True,
        start_open: bool = False,
        initial_bias: float = 0.0,
        initial_overlap_weight: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.discard_words = discard_words
        self.start_open = start_open
        self.initial_bias = initial_bias
        self.initial_overlap_weight = initial_overlap_weight
        self.supports_masking = True

    def build(self, embeddings_shape: tuple[int, ...]) -> None:
        dim = embeddings_shape[-1]
        overlap_only = keras.initializers.Constant([[0.0]] * dim + [[self.initial_overlap_weight]])
        self.kernel = self.add_weight(
            shape=(dim + 1, 1),
            initializer=overlap_only if self.initial_overlap_weight else "glorot_uniform",
            name="kernel",
        )
        self.bias = self.add_weight(
            shape=(1,), initializer=keras.initializers.Constant(self.initial_bias), name="bias"
        )
        if self.start_open and self.discard_words:
            self.strength = self.add_weight(shape=(1,), initializer="zeros", name="strength")

    def call(
        self,
        embeddings: Tensor,
        overlaps: Tensor,
        word_ids: Tensor | None = None,
        piece_words: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        dtype = embeddings.dtype
        pieces_of = None  # (batch, n, pieces)
        if piece_words is not None:
            positions = ops.arange(ops.shape(overlaps)[1], dtype=piece_words.dtype)
            pieces_of = ops.cast(ops.equal(positions[:, None], piece_words[:, None, :]), dtype)
        members = pieces_of
        if word_ids is not None:
            same = ops.cast(same_word(word_ids), dtype)  # (batch, n, n)
            members = same if pieces_of is None else ops.matmul(same, pieces_of)
        words = embeddings
        if members is not None:
            counts = ops.maximum(ops.sum(members, axis=-1, keepdims=True), 1)
            words = ops.matmul(members / counts, embeddings)  # (batch, n, dim)

        # Eq. 8: one score for each word, the same wherever the word occurs.
        features = ops.concatenate([words, ops.cast(overlaps, dtype)[..., None]], axis=-1)
        alpha = ops.sigmoid(ops.matmul(features, self.kernel) + self.bias)  # (batch, n, 1)
        if not self.discard_words:
            return embeddings, alpha[..., 0]

        # Eq. 7.
        scale = 1 - self.strength * (1 - alpha) if self.start_open else alpha
        if pieces_of is not None:
            scale = 1 - ops.einsum("bwp,bwo->bpo", pieces_of, 1 - scale)  # (batch, pieces, 1)
        return scale * embeddings, alpha[..., 0]

    def compute_output_shape(
        self, embeddings_shape: Shape, overlaps_shape: Shape
    ) -> tuple[Shape, Shape]:
        return embeddings_shape, overlaps_shape

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "discard_words": self.discard_words,
            "start_open": self.start_open,
            "initial_bias": self.initial_bias,
            "initial_overlap_weight": self.initial_overlap_weight,
        }
