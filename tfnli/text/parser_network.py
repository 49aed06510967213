"""The network of the in-graph dependency parser."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text
from keras import ops

# Distances up to 5 words are told apart; longer ones fall into ever wider classes.
_DISTANCE_BOUNDS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 15, 22, 32], np.int32)
_NUM_DISTANCES = 2 * len(_DISTANCE_BOUNDS) + 1
_WORD_ROWS, _AFFIX_ROWS = 15_000, 4_000
NUM_WORD_HASHES = 2
NUM_FEATURES = NUM_WORD_HASHES + 4


def hash_features(words: tf.Tensor) -> tf.Tensor:
    """Embedding rows `(words, NUM_FEATURES)` for folded spellings, affixes and shapes."""
    lower = tf.strings.regex_replace(tf.strings.lower(words, "utf-8"), "’", "'")
    lower = tf.strings.regex_replace(lower, r"\d", "0")
    shape = words
    for pattern, symbol in ((r"\p{Ll}+", "x"), (r"\p{Lu}{2,}", "XX"), (r"\p{Lu}", "X")):
        shape = tf.strings.regex_replace(shape, pattern, symbol)
    shape = tf.strings.regex_replace(shape, r"\d+", "0")
    affixes = [
        shape,
        tf.strings.regex_replace(lower, "^(..).*$", r"\1"),
        tf.strings.regex_replace(lower, "^.*(..)$", r"\1"),
        tf.strings.regex_replace(lower, "^.*(...)$", r"\1"),
    ]
    # Two words seldom share both of their rows, so a small table serves any vocabulary.
    rows = [
        tf.strings.to_hash_bucket_fast(f"{salt} " + lower, _WORD_ROWS)
        for salt in range(NUM_WORD_HASHES)
    ] + [
        tf.strings.to_hash_bucket_fast(f"{salt} " + affix, _AFFIX_ROWS) + _WORD_ROWS
        for salt, affix in enumerate(affixes)
    ]
    return tf.cast(tf.stack(rows, axis=-1), tf.int32)


def _distances(length: tf.Tensor, dtype: str) -> tf.Tensor:
    """The class of each signed distance j - i, one-hot: `(n, n, _NUM_DISTANCES)`."""
    offsets = tf.range(length)[None, :] - tf.range(length)[:, None]
    sizes = tf.reduce_sum(tf.cast(tf.abs(offsets)[..., None] >= _DISTANCE_BOUNDS, tf.int32), -1)
    classes = tf.sign(offsets) * sizes + len(_DISTANCE_BOUNDS)
    return tf.one_hot(classes, _NUM_DISTANCES, dtype=dtype)


class _Window(keras.layers.Layer):
    """A residual gated convolution over each word and its two neighbours."""

    def __init__(self, hidden_dim: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.dense = keras.layers.Dense(2 * hidden_dim, name="dense")
        self.dropout = keras.layers.Dropout(dropout)

    def call(self, states: tf.Tensor, real: tf.Tensor, training: bool = False) -> tf.Tensor:
        padded = tf.pad(self.norm(states) * real[..., None], [[0, 0], [1, 1], [0, 0]])
        window = tf.concat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], axis=-1)
        values, gates = tf.split(self.dense(window), 2, axis=-1)
        return states + self.dropout(values * ops.sigmoid(gates), training=training)


class _Attention(keras.layers.Layer):
    """Residual self-attention with a learned bias for each distance."""

    def __init__(self, hidden_dim: int, num_heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_heads, self.head_dim = num_heads, hidden_dim // num_heads
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.inputs_dense = keras.layers.Dense(3 * hidden_dim, name="inputs_dense")
        self.output_dense = keras.layers.Dense(
            hidden_dim, kernel_initializer="zeros", name="output_dense"
        )

    def build(self, states_shape: tuple[int, ...]) -> None:
        # The heads start out looking left or right, near or far.
        classes = np.arange(_NUM_DISTANCES)[:, None] - len(_DISTANCE_BOUNDS)
        heads = np.arange(self.num_heads)
        start = -np.abs(classes) * 0.6 / (1 + heads // 2) + np.sign(classes) * (-1.0) ** heads
        self.distance_bias = self.add_weight(
            shape=start.shape, initializer=keras.initializers.Constant(start), name="distance_bias"
        )

    def call(self, states: tf.Tensor, barred: tf.Tensor, distances: tf.Tensor) -> tf.Tensor:
        batch, length = tf.shape(states)[0], tf.shape(states)[1]
        projected = self.inputs_dense(self.norm(states))
        projected = tf.reshape(projected, [batch, length, 3, self.num_heads, self.head_dim])
        query, key, value = tf.unstack(tf.transpose(projected, [2, 0, 3, 1, 4]))
        scores = tf.matmul(query, key, transpose_b=True) * self.head_dim**-0.5
        scores += tf.einsum("ijd,dh->hij", distances, self.distance_bias)
        weights = tf.nn.softmax(scores + barred[:, None])
        mixed = tf.transpose(tf.matmul(weights, value), [0, 2, 1, 3])
        return states + self.output_dense(
            tf.reshape(mixed, [batch, length, self.num_heads * self.head_dim])
        )


class ParserNetwork(keras.layers.Layer):
    """Hashed embeddings, convolutions and attention under a biaffine arc scorer.

    The scorer is that of Dozat and Manning (2017), with a term for the arc's length.

    Args:
        relations: the relation names.
        lemma_rules: edits such as "3+y" that turn a lower-case word into its lemma.
    """

    def __init__(
        self,
        relations: Sequence[str],
        lemma_rules: Sequence[str],
        *,
        embedding_dim: int = 112,
        hidden_dim: int = 160,
        num_local_layers: int = 3,
        num_attention_layers: int = 5,
        num_heads: int = 4,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.settings: dict[str, Any] = {
            "relations": list(relations),
            "lemma_rules": list(lemma_rules),
            "embedding_dim": embedding_dim,
            "hidden_dim": hidden_dim,
            "num_local_layers": num_local_layers,
            "num_attention_layers": num_attention_layers,
            "num_heads": num_heads,
        }
        dense = keras.layers.Dense
        self.embedding = keras.layers.Embedding(
            _WORD_ROWS + _AFFIX_ROWS, embedding_dim, name="embedding"
        )
        self.embedding_norm = keras.layers.LayerNormalization(name="embedding_norm")
        self.embedding_dense = dense(hidden_dim, name="embedding_dense")
        self.local_windows = [
            _Window(hidden_dim, dropout, name=f"local_{i}") for i in range(num_local_layers)
        ]
        self.attentions = [
            _Attention(hidden_dim, num_heads, name=f"attention_{i}")
            for i in range(num_attention_layers)
        ]
        self.windows = [
            _Window(hidden_dim, dropout, name=f"window_{i}") for i in range(num_attention_layers)
        ]
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.dependent_dense = dense(hidden_dim, activation="relu", name="dependent_dense")
        self.query_dense = dense(hidden_dim + _NUM_DISTANCES, name="query_dense")
        self.head_dense = dense(hidden_dim, activation="relu", name="head_dense")
        self.relation_hidden = dense(hidden_dim, activation="relu", name="relation_hidden")
        self.relation_dense = dense(len(relations), name="relation_dense")
        self.lemma_dense = dense(len(lemma_rules), name="lemma_dense")
        self(tf.zeros([1, 1, NUM_FEATURES], tf.int32), tf.ones([1, 1]))

    def call(
        self,
        features: tf.Tensor,
        real: tf.Tensor,
        heads: tf.Tensor | None = None,
        training: bool = False,
    ) -> dict[str, tf.Tensor]:
        """Score `features` `(batch, n, NUM_FEATURES)`; `real` is 1.0 at words, 0.0 at padding.

        A row may hold several texts with padding between them.
        `arcs[b, i, j]` scores j as the head of i, and `arcs[b, i, i]` scores i as a root.
        Relations are scored for `heads` if given, else for the best forest, returned as `heads`.
        """
        length = tf.shape(features)[1]
        distances = _distances(length, self.compute_dtype)
        # A word sees the words of its own text, and padding sees only itself.
        texts = 2 * tf.cumsum(1 - real, axis=1) + real
        barred = -1e4 * tf.cast(texts[:, :, None] != texts[:, None, :], real.dtype)
        embedded = self.embedding_norm(tf.reduce_sum(self.embedding(features), axis=2))
        states = self.embedding_dense(embedded)
        for window in self.local_windows:
            states = window(states, real, training=training)
        local = states
        for attention, window in zip(self.attentions, self.windows, strict=True):
            states = window(attention(states, barred, distances), real, training=training)
        states = self.norm(states)

        query, by_distance = tf.split(
            self.query_dense(self.dependent_dense(states)), [states.shape[-1], _NUM_DISTANCES], -1
        )
        arcs = tf.matmul(query, self.head_dense(states), transpose_b=True)
        arcs = arcs * states.shape[-1] ** -0.5 + tf.einsum("bid,ijd->bij", by_distance, distances)
        arcs += barred
        if heads is None:
            heads = _best_forest(arcs)
        of_head = tf.matmul(tf.one_hot(heads, length, dtype=states.dtype), states)
        arc_states = self.relation_hidden(tf.concat([states, of_head], axis=-1))
        return {
            "arcs": arcs,
            "heads": heads,
            "relations": self.relation_dense(arc_states),
            "lemma_rules": self.lemma_dense(states),
            "local": local,
            "states": states,
        }


def _best_forest(arcs: tf.Tensor) -> tf.Tensor:
    lengths = tf.fill(tf.shape(arcs)[:1], tf.shape(arcs)[1])
    _, heads = tf_text.max_spanning_tree(lengths, tf.nn.log_softmax(arcs), forest=True)
    return tf.ensure_shape(heads, arcs.shape[:2])
