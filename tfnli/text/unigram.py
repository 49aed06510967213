"""SentencePiece's unigram model, as DeBERTa-v3 uses it."""

import base64

import tensorflow as tf
import tensorflow_text as tf_text
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from tfnli.text.pieces import PieceTokenizer
from tfnli.text.spans import SPACE, Spans
from tfnli.text.vocabulary import BERT_MARKERS, Vocabulary, deberta_vocabulary

# `tokenizers` keeps a space that normalisation leaves at the end of a text, and SentencePiece
# drops it. So each text is given this noncharacter as a last piece, which is then removed.
_END = "\U0010ffff"


class UnigramTokenizer(PieceTokenizer):
    """tensorflow-text's SentencePiece, with a model that is rebuilt from the vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        self._unknown_id = vocabulary.pieces.index(vocabulary.unknown)
        self._end_id = len(vocabulary.scores)
        model = ModelProto()
        for piece, score in zip(vocabulary.pieces, vocabulary.scores, strict=False):
            model.pieces.add(piece=piece, score=score)
        model.pieces[self._unknown_id].type = ModelProto.SentencePiece.UNKNOWN
        model.pieces.add(piece=_END, type=ModelProto.SentencePiece.USER_DEFINED)
        model.normalizer_spec.precompiled_charsmap = base64.b64decode(vocabulary.character_map)
        self.model = tf_text.SentencepieceTokenizer(model.SerializeToString())

    def tokenize(self, parts: Spans, texts: tf.Tensor) -> Spans:
        rest = tf.strings.regex_replace(parts.values, f"^[{SPACE}]+", "")
        stripped = tf.strings.regex_replace(rest, f"[{SPACE}]+$", "")
        starts = parts.ends - tf.strings.length(rest)
        lengths = tf.strings.length(stripped)
        # Read again from the texts, since `parts` has another character in the place of a NUL.
        untouched = tf.strings.substr(tf.gather(texts, parts.rows), starts, lengths)
        parts = Spans(untouched, parts.rows, starts, starts + lengths).where(lengths > 0)
        ids, starts, ends = self.model.tokenize_with_offsets(parts.values + _END)
        pieces = parts.refine(ids[:, :-1], starts[:, :-1], ends[:, :-1])
        return pieces._replace(
            values=tf.where(pieces.values == self._end_id, self._unknown_id, pieces.values)
        )


def vocabulary_of(proto: bytes) -> Vocabulary:
    """The vocabulary in a serialised SentencePiece model, which keras-nlp's presets hold."""
    model = ModelProto.FromString(proto)
    pieces = [entry.piece for entry in model.pieces]
    return deberta_vocabulary(
        pieces,
        [entry.score for entry in model.pieces],
        reserved=[marker for marker in BERT_MARKERS if marker in pieces],
        character_map=base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode(),
    )
