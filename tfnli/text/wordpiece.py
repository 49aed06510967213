"""BERT's WordPiece."""

import tensorflow as tf
import tensorflow_text as tf_text

from tfnli.text.pieces import PieceTokenizer
from tfnli.text.spans import SPACE, Spans, owners
from tfnli.text.vocabulary import Vocabulary

_PUNCTUATION = r"[!-/:-@\[-`{-~\pP]"
_CJK = (
    r"[\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}\x{2A700}-\x{2B81F}"
    r"\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}]"
)
_MAX_WORD_CHARACTERS = 100


class WordPieceTokenizer(PieceTokenizer):
    """BERT's normalisation, its split at spaces and punctuation, then longest match first."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self._lowercase, self._strip_accents = vocabulary.lowercase, vocabulary.strip_accents
        self._alone = f"{_PUNCTUATION}|{_CJK}" if vocabulary.split_cjk else _PUNCTUATION
        self._unknown = vocabulary.unknown

    def tokenize(self, parts: Spans, texts: tf.Tensor) -> Spans:
        # Normalising one character at a time tells which character each new byte came from.
        letters, starts = tf.strings.unicode_split_with_offsets(parts.values, "UTF-8")
        ends = starts + tf.cast(tf.strings.length(letters), tf.int64)
        characters = parts.refine(letters, starts, ends)
        distinct, which = tf.unique(characters.values)
        normal = tf.gather(self._normalise(distinct), which)
        origins = owners(tf.strings.length(normal))  # (bytes of the normalised parts,)

        joined = tf.strings.unsorted_segment_join(
            normal, owners(letters.row_lengths()), tf.size(parts.values)
        )
        lengths = tf.strings.length(joined)
        tokens = Spans(joined, parts.rows, tf.cumsum(lengths, exclusive=True), tf.cumsum(lengths))
        tokens = tokens.split(self._alone, drop=" +")
        pieces = self._match(tokens)
        return pieces._replace(
            starts=tf.gather(characters.starts, tf.gather(origins, pieces.starts)),
            ends=tf.gather(characters.ends, tf.gather(origins, pieces.ends - 1)),
        )

    def _normalise(self, characters: tf.Tensor) -> tf.Tensor:
        characters = tf.strings.regex_replace(characters, r"[\t\n\r]", " ")
        characters = tf.strings.regex_replace(characters, r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]", "")
        characters = tf.strings.regex_replace(characters, f"[{SPACE}]", " ")
        if self._strip_accents:
            characters = tf_text.normalize_utf8(characters, "NFD")
            characters = tf.strings.regex_replace(characters, r"\p{Mn}", "")
        return tf.strings.lower(characters, "utf-8") if self._lowercase else characters

    def _match(self, tokens: Spans) -> Spans:
        # The op counts a word's length in bytes, BERT in characters. A space is never a piece.
        too_long = tf.strings.length(tokens.values, "UTF8_CHAR") > _MAX_WORD_CHARACTERS
        matcher = tf_text.WordpieceTokenizer(
            self.table, max_bytes_per_word=4 * _MAX_WORD_CHARACTERS, unknown_token=self._unknown
        )
        pieces = tokens.refine(
            *matcher.tokenize_with_offsets(tf.where(too_long, " ", tokens.values))
        )
        return pieces._replace(values=tf.cast(pieces.values, tf.int32))
