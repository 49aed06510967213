"""RoBERTa's byte-level BPE. Unlike keras-nlp's, it has no cache and gives offsets."""

import numpy as np
import tensorflow as tf

from tfnli.text.pieces import PieceTokenizer
from tfnli.text.spans import SPACE, Spans, count_below, owners
from tfnli.text.vocabulary import Vocabulary

# GPT-2's pattern leaves the last space of a run to the next word by a lookahead, which RE2 lacks.
# Cutting in front of that space first has the same effect.
_LAST_SPACE_AND_WORD = f"[{SPACE}][^{SPACE}]+"
_TOKEN = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\pL+| ?\pN+| ?[^{SPACE}\pL\pN]+|[{SPACE}]+"


def byte_alphabet() -> list[str]:
    """The printable character that stands for each byte in a byte-level vocabulary."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    spare = iter(range(0x100, 0x200))
    return [chr(byte if byte in printable else next(spare)) for byte in range(256)]


class BytePairTokenizer(PieceTokenizer):
    """Merges neighbouring symbols in order of rank, in all tokens of the batch at once."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        ids = vocabulary.ids()
        self._add_prefix_space = vocabulary.add_prefix_space
        self._size, self._no_merge = len(vocabulary.pieces), len(vocabulary.merges)
        self._byte_ids = tf.constant([ids.get(c, ids[vocabulary.unknown]) for c in byte_alphabet()])
        merges = [merge.split(" ") for merge in vocabulary.merges]
        self._merged_ids = tf.constant([ids[left + right] for left, right in merges] + [0])
        keys = np.array([ids[left] * self._size + ids[right] for left, right in merges], np.int64)
        keys, ranks = np.unique(keys, return_index=True)
        self.ranks = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(keys, ranks.astype(np.int64)), self._no_merge
        )

    def tokenize(self, parts: Spans, texts: tf.Tensor) -> Spans:
        if self._add_prefix_space:
            bare = ~tf.strings.regex_full_match(parts.values, "(?s) .*|")
            parts = parts._replace(
                values=tf.where(bare, " " + parts.values, parts.values),
                starts=parts.starts - tf.cast(bare, tf.int32),
            )
        tokens = parts.split(_LAST_SPACE_AND_WORD).split(_TOKEN)

        # One symbol for each byte, read from `texts`, where a NUL is still a NUL.
        token_of = owners(tokens.ends - tokens.starts)
        rows, starts = tf.gather(tokens.rows, token_of), tf.gather(tokens.starts, token_of)
        within = tf.range(tf.size(token_of)) - count_below(token_of, token_of)
        offsets = tf.maximum(starts + within, 0)
        text_starts = tf.cumsum(tf.strings.length(texts), exclusive=True)
        all_bytes = tf.io.decode_raw(tf.strings.reduce_join(texts), tf.uint8)
        values = tf.gather(tf.cast(all_bytes, tf.int32), tf.gather(text_starts, rows) + offsets)
        # A space that was put in front is not in `texts`.
        is_space = (within == 0) & tf.gather(
            tf.strings.substr(tokens.values, 0, 1) == " ", token_of
        )
        ids = tf.gather(self._byte_ids, tf.where(is_space, ord(" "), values))

        ids, firsts = self._merge(ids, token_of, tf.size(tokens.values))
        lasts = tf.concat([firsts, [tf.size(token_of)]], axis=0)[1:] - 1
        return Spans(
            ids,
            tf.gather(rows, firsts),
            tf.gather(offsets, firsts),
            tf.gather(offsets, lasts) + 1,
        )

    def _merge(
        self, ids: tf.Tensor, token_of: tf.Tensor, num_tokens: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the merged ids, and the index of the first byte of each."""

        def merge_best(ids: tf.Tensor, firsts: tf.Tensor, _: tf.Tensor) -> list[tf.Tensor]:
            tokens = tf.gather(token_of, firsts)
            wide = tf.cast(ids, tf.int64)
            ranks = self.ranks.lookup(wide * self._size + _next(wide))
            ranks = tf.where(tokens == _next(tokens), ranks, self._no_merge)
            best = tf.gather(tf.math.unsorted_segment_min(ranks, tokens, num_tokens), tokens)
            chosen = (ranks == best) & (ranks < self._no_merge)
            # In "aaa" the two pairs overlap: of each run of chosen pairs, take every other one.
            runs = tf.cumsum(tf.cast(~chosen, tf.int32), exclusive=True)
            chosen &= (tf.range(tf.size(ids)) - count_below(runs, runs)) % 2 == 0
            ids = tf.where(chosen, tf.gather(self._merged_ids, ranks), ids)
            keep = tf.where(~tf.concat([[False], chosen], axis=0)[:-1])[:, 0]
            return [tf.gather(ids, keep), tf.gather(firsts, keep), tf.reduce_any(chosen)]

        ids, firsts, _ = tf.while_loop(
            lambda ids, firsts, merged: merged,
            merge_best,
            [ids, tf.range(tf.size(ids)), tf.constant(True)],
            shape_invariants=[tf.TensorShape([None]), tf.TensorShape([None]), tf.TensorShape([])],
        )
        return ids, firsts


def _next(values: tf.Tensor) -> tf.Tensor:
    """Each entry's right neighbour, and -1 for the last."""
    return tf.concat([values, [-1]], axis=0)[1:]
