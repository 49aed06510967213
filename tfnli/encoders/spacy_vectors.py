"""Read the word vectors of a spaCy pipeline."""

import numpy as np

from tfnli.encoders.vector_files import Vectors
from tfnli.errors import UserError
from tfnli.text.spacy_pipeline import load_pipeline


def read_spacy_vectors(name: str) -> Vectors:
    """All the vectors of the pipeline with this package name, or in this folder."""
    vocab = load_pipeline(name).vocab
    if not vocab.vectors.key2row:
        raise UserError(
            f"the spaCy pipeline {name!r} has no table of word vectors. "
            "Use spacy:en_core_web_md or spacy:en_core_web_lg."
        )
    rows = {vocab.strings[key]: row for key, row in vocab.vectors.key2row.items()}
    return Vectors(rows, np.asarray(vocab.vectors.data, np.float32))
