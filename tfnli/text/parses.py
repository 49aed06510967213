"""What every parser is given and returns."""

from typing import NamedTuple, Protocol

import tensorflow as tf

from tfnli.text.spans import Spans


class Parses(NamedTuple):
    """One entry for each of the words that the parser was given."""

    heads: tf.Tensor  # position of the head in the word's own text, -1 for a root
    relations: tf.Tensor  # strings
    lemmas: tf.Tensor  # lower-case strings


class Parser(Protocol):
    """A dependency parser that can be called inside a `tf.function`."""

    name: str  # as `--parser` takes it
    version: str

    def __call__(self, words: Spans, batch_size: tf.Tensor) -> Parses: ...
