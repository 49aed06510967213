"""Sentence pairs from files, TFDS and DataFrames. Importable without TensorFlow."""

from tfnli.data.labels import canonical_label, label_set, matching_classes
from tfnli.data.options import ReadOptions
from tfnli.data.pairs import BadRow, Pair, fingerprint
from tfnli.data.reading import read_labelled, read_pairs, read_rows_to_predict, stream_labelled
from tfnli.data.samples import sample_path
from tfnli.data.writing import write_rows

__all__ = [
    "BadRow",
    "Pair",
    "ReadOptions",
    "canonical_label",
    "fingerprint",
    "label_set",
    "matching_classes",
    "read_labelled",
    "read_pairs",
    "read_rows_to_predict",
    "sample_path",
    "stream_labelled",
    "write_rows",
]
