"""Stretches of text that remember where they came from."""

from typing import NamedTuple

import tensorflow as tf
from tensorflow_text.python.ops.regex_split_ops import gen_regex_split_ops

# Unicode's White_Space. In RE2, \s is ASCII only.
SPACE = r"\t\n\v\f\r\x{85}\p{Z}"


def count_below(ordered: tf.Tensor, values: tf.Tensor, *, inclusive: bool = False) -> tf.Tensor:
    """For each of `values`, how many entries of the 1-D `ordered` are smaller (or equal)."""
    # The last entry, which is never counted, lets the op take a list that is otherwise empty.
    ordered = tf.concat([ordered, [ordered.dtype.max]], axis=0)
    search = tf.raw_ops.UpperBound if inclusive else tf.raw_ops.LowerBound
    return search(sorted_inputs=ordered[None], values=values[None])[0]


def owners(lengths: tf.Tensor) -> tf.Tensor:
    """`[2, 0, 1]` gives `[0, 0, 2]`. `tf.repeat` would need memory for rows × the longest row."""
    ends = tf.cumsum(tf.cast(lengths, tf.int32))
    return count_below(ends, tf.range(tf.cast(tf.reduce_sum(lengths), tf.int32)), inclusive=True)


class Spans(NamedTuple):
    """Words or pieces of a batch of texts, flat and in order. Each field is `(spans,)`."""

    values: tf.Tensor  # strings, or ids for pieces
    rows: tf.Tensor  # which text of the batch
    starts: tf.Tensor  # byte offsets into that text
    ends: tf.Tensor

    @classmethod
    def whole(cls, texts: tf.Tensor) -> "Spans":
        """One span for each text."""
        # Several string ops stop at a NUL. Another control character keeps the offsets.
        texts = tf.strings.regex_replace(texts, r"\x00", "\x01")
        lengths = tf.strings.length(texts)
        return cls(texts, tf.range(tf.size(texts)), tf.zeros_like(lengths), lengths)

    def take(self, indices: tf.Tensor) -> "Spans":
        """The spans at `indices`."""
        return Spans(*(tf.gather(field, indices) for field in self))

    def where(self, keep: tf.Tensor) -> "Spans":
        """The spans for which `keep` is true."""
        return self.take(tf.where(keep)[:, 0])

    def split(self, pattern: str, *, drop: str = "") -> "Spans":
        """Cut around each match of `pattern`, and remove each match of `drop`."""
        delimiter = f"{pattern}|{drop}" if drop else pattern
        # The op itself: tensorflow-text's wrapper checks its result in nine conditionals, and any
        # conditional makes TensorFlow run the whole graph on its slower path.
        values, starts, ends, splits = gen_regex_split_ops.regex_split_with_offsets(
            self.values, f"({delimiter})", f"({pattern})"
        )
        rows = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
        return self.refine(rows, rows.with_values(starts), rows.with_values(ends))

    def refine(
        self, values: tf.RaggedTensor, starts: tf.RaggedTensor, ends: tf.RaggedTensor
    ) -> "Spans":
        """Replace each span by its parts, whose offsets count from the span's start."""
        parents = self.take(owners(values.row_lengths()))
        return Spans(
            values.values,
            parents.rows,
            parents.starts + tf.cast(starts.values, tf.int32),
            parents.starts + tf.cast(ends.values, tf.int32),
        )

    def keys(self, offsets: tf.Tensor) -> tf.Tensor:
        """One offset a span, as numbers that sort by text and then by offset."""
        return tf.cast(self.rows, tf.int64) * 2**32 + tf.cast(offsets, tf.int64)

    def counts(self, batch_size: tf.Tensor) -> tf.Tensor:
        """How many spans each text has."""
        return tf.math.unsorted_segment_sum(tf.ones_like(self.rows), self.rows, batch_size)

    def positions(self) -> tf.Tensor:
        """Each span's place among its own text's."""
        return tf.range(tf.size(self.rows)) - count_below(self.rows, self.rows)

    def by_text(self, values: tf.Tensor, batch_size: tf.Tensor) -> tf.RaggedTensor:
        """Group one value a span into `(batch, spans)`."""
        return tf.RaggedTensor.from_row_lengths(
            values, tf.cast(self.counts(batch_size), tf.int64), validate=False
        )
