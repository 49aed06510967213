"""The tokenizer of word vectors and ELMo, whose pieces are whole words."""

import tensorflow as tf

from tfnli.text.pieces import PieceTokenizer
from tfnli.text.spans import Spans
from tfnli.text.vocabulary import Vocabulary
from tfnli.text.words import fold, split_words

_BEGIN_SENTENCE, _END_SENTENCE, _BEGIN_WORD, _END_WORD, _FILL = range(256, 261)


class WholeWordTokenizer(PieceTokenizer):
    """Looks a word up as it is written, then case-folded. An unknown one gets a hashed id."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self._first_unknown = vocabulary.ids()[vocabulary.unknown]
        self._num_unknown = vocabulary.num_unknown

    def tokenize(self, parts: Spans, texts: tf.Tensor) -> Spans:
        words = split_words(texts)
        folded = fold(words.values)
        ids = self._first_unknown + tf.strings.to_hash_bucket_fast(folded, self._num_unknown)
        for spellings in (folded, words.values):
            found = self.table.lookup(spellings)
            ids = tf.where(found < 0, ids, found)
        return words._replace(values=tf.cast(ids, tf.int32))


def spell(words: tf.RaggedTensor, piece_words: tf.RaggedTensor, width: int) -> tf.RaggedTensor:
    """ELMo's `(batch, pieces, width)` character ids: UTF-8 bytes and marks, all shifted up by one.

    The pieces that belong to no word begin and end a sentence in turn.
    """
    is_marker = piece_words.values < 0
    starts = tf.gather(tf.cast(words.row_starts(), tf.int32), piece_words.value_rowids())
    places = tf.where(is_marker, 0, 1 + starts + piece_words.values)
    spellings = tf.gather(tf.concat([["."], words.values], axis=0), places)
    letters = tf.cast(tf.io.decode_raw(spellings, tf.uint8, fixed_length=width - 2), tf.int32)
    begins = tf.cumsum(tf.cast(is_marker, tf.int32)) % 2 == 1
    marks = tf.where(begins, _BEGIN_SENTENCE, _END_SENTENCE)
    letters = tf.where(is_marker[:, None], marks[:, None], letters)

    ends = 1 + tf.minimum(tf.strings.length(spellings), width - 2)[:, None]
    ids = tf.pad(letters, [[0, 0], [1, 1]], constant_values=_BEGIN_WORD)
    columns = tf.range(width)
    ids = tf.where(columns < ends, ids, tf.where(columns == ends, _END_WORD, _FILL))
    return piece_words.with_values(tf.ensure_shape(ids + 1, [None, width]))
