"""Sentence pairs from files, TFDS and DataFrames. Importable without TensorFlow."""

from tfnli.data.labels import canonical_label, label_set, matching_classes
from tfnli.data.options import ClaimOptions, ReadOptions, TextOptions
from tfnli.data.pairs import BadRow, Pair, TextRow, fingerprint
from tfnli.data.reading import (
    read_labelled,
    read_pairs,
    read_rows_to_predict,
    read_texts,
    stream_labelled,
)
from tfnli.data.samples import sample_path
from tfnli.data.writing import write_rows

__all__ = [
    "BadRow",
    "ClaimOptions",
    "Pair",
    "ReadOptions",
    "TextOptions",
    "TextRow",
    "canonical_label",
    "fingerprint",
    "label_set",
    "matching_classes",
    "read_labelled",
    "read_pairs",
    "read_rows_to_predict",
    "read_texts",
    "sample_path",
    "stream_labelled",
    "write_rows",
]
