"""Word vectors as an encoder."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from tfnli.encoders.config import MAX_WORDS, BackboneConfig
from tfnli.encoders.vector_files import Vectors
from tfnli.encoders.word_backbone import WordBackbone
from tfnli.errors import named
from tfnli.layers.masks import Shape, Tensor
from tfnli.text.vocabulary import Vocabulary, word_vocabulary
from tfnli.text.words import fold_all

logger = logging.getLogger(__name__)

_NUM_UNKNOWN = 100


@keras.saving.register_keras_serializable(package="tfnli")
class VectorTable(keras.layers.Layer):
    """An embedding whose first `num_fixed` rows are not trained.

    No gradient reaches the row of a word that the training data lacks, so the optimiser is spared
    those rows.
    """

    def __init__(self, num_fixed: int, num_trained: int, hidden_dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_fixed, self.num_trained, self.hidden_dim = num_fixed, num_trained, hidden_dim

    def build(self, ids_shape: Shape) -> None:
        options: dict[str, Any] = {"initializer": "zeros", "autocast": False}
        fixed, trained = ((rows, self.hidden_dim) for rows in (self.num_fixed, self.num_trained))
        self.fixed = self.add_weight(shape=fixed, name="fixed", trainable=False, **options)
        self.trained = self.add_weight(shape=trained, name="trained", **options)

    def call(self, ids: Tensor) -> Tensor:
        fixed = ops.take(self.fixed, ops.minimum(ids, self.num_fixed - 1), axis=0)
        trained = ops.take(self.trained, ops.maximum(ids - self.num_fixed, 0), axis=0)
        vectors = ops.where((ids < self.num_fixed)[..., None], fixed, trained)
        return ops.cast(vectors, self.compute_dtype)

    def compute_output_shape(self, ids_shape: Shape) -> Shape:
        return (*ids_shape, self.hidden_dim)

    def get_config(self) -> dict[str, Any]:
        sizes = {"num_fixed": self.num_fixed, "num_trained": self.num_trained}
        return {**super().get_config(), **sizes, "hidden_dim": self.hidden_dim}


class WordVectors(WordBackbone):
    """Each word's state is its vector."""

    def __init__(self, config: BackboneConfig) -> None:
        sizes = (config.settings[name] for name in ("num_fixed", "num_trained", "hidden_dim"))
        super().__init__(config, VectorTable(*sizes, name="word_vectors"))
        self.model.build((None, None))

    def embed(self, pieces: Tensor) -> Tensor:
        return self.model(pieces)

    def encode(
        self, embeddings: Tensor, inputs: dict[str, Tensor], *, first_only: bool = False
    ) -> Tensor:
        return embeddings


def import_vectors(
    vectors: Vectors, words: Mapping[str, str], num_extra: int
) -> tuple[WordVectors, Vocabulary]:
    """A trained row for each training word, and the first `num_extra` vectors for other words.

    `words` gives each training word's folded spelling. One that has no vector either way starts at
    random, as do the rows that all remaining words are hashed to.
    """
    keys = sorted({word if word in vectors.rows else folded for word, folded in words.items()})
    extra = _extra_words(vectors, keys, num_extra)
    extra_rows, places = np.unique(np.array(list(extra.values()), int), return_inverse=True)

    dim, spread = vectors.table.shape[1], vectors.table.std() if vectors.table.size else 1
    # Row 0 is for the markers between the sentences.
    fixed = np.random.normal(0, spread, (1 + _NUM_UNKNOWN, dim))
    fixed[0] = 0
    fixed = np.concatenate([fixed, vectors.table[extra_rows]], dtype=np.float32)
    trained = np.random.normal(0, spread, (max(len(keys), 1), dim)).astype(np.float32)
    known = [index for index, key in enumerate(keys) if key in vectors.rows]
    trained[known] = vectors.table[[vectors.rows[keys[index]] for index in known]]
    logger.log(
        logging.INFO if 2 * len(known) >= len(keys) else logging.WARNING,
        "%d of the %d training words have a vector, and the rest start at random; %d more vectors "
        "are kept for other words (%s)",
        *(len(known), len(keys), len(extra_rows), named("extra_vectors", num_extra)),
    )

    settings = {"num_fixed": len(fixed), "num_trained": len(trained), "hidden_dim": dim}
    backbone = WordVectors(BackboneConfig("vectors", settings | {"max_sequence_length": MAX_WORDS}))
    backbone.model.fixed.assign(fixed)
    backbone.model.trained.assign(trained)
    ids = dict(zip(extra, (1 + _NUM_UNKNOWN + places).tolist(), strict=True))
    ids |= {key: len(fixed) + index for index, key in enumerate(keys)}
    return backbone, word_vocabulary(ids, num_unknown=_NUM_UNKNOWN)


def _extra_words(vectors: Vectors, trained: Iterable[str], num_extra: int) -> dict[str, int]:
    """Leaves out keys that are never one word, and those that folding finds anyway."""
    taken = set(trained)
    rows = {w: row for w, row in vectors.rows.items() if row < num_extra and " " not in w}
    return {
        word: row
        for (word, row), folded in zip(rows.items(), fold_all(list(rows)), strict=True)
        if word not in taken and (word == folded or rows.get(folded) != row)
    }
