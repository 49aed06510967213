"""Match words and pieces by their offsets."""

import tensorflow as tf

from tfnli.text.spans import Spans, count_below


def align(words: Spans, pieces: Spans) -> tuple[Spans, tf.Tensor, tf.Tensor]:
    """Return the words that have a piece, each one's first piece, and each piece's word or -1.

    Indices count through the flat lists. The two splits need not nest: BERT cuts "don't" into
    don ' t, where the words are do n't. A piece belongs to the first word that it touches. A
    word's first piece is the first that belongs to it or, if none does, the one that covers it.
    """
    covering = _first_touching(words, pieces)
    words, covering = words.where(covering >= 0), tf.boolean_mask(covering, covering >= 0)
    piece_words = _first_touching(pieces, words)
    num_pieces = tf.size(piece_words)
    owned = tf.math.unsorted_segment_min(tf.range(num_pieces), piece_words, tf.size(covering))
    return words, tf.where(owned < num_pieces, owned, covering), piece_words


def _first_touching(spans: Spans, others: Spans) -> tf.Tensor:
    """For each of `spans`, the first of `others` that shares a byte with it, or -1."""
    first = count_below(others.keys(others.ends), spans.keys(spans.starts), inclusive=True)
    begun = count_below(others.keys(others.starts), spans.keys(spans.ends))
    return tf.where(first < begun, first, -1)
