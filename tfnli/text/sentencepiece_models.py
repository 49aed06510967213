"""Vocabularies and normalisation tables in SentencePiece's format. Needs no TensorFlow."""

import base64
import itertools
import sys
import unicodedata

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from tfnli.text.vocabulary import (
    BERT_MARKERS,
    ROBERTA_MARKERS,
    Vocabulary,
    deberta_vocabulary,
    xlm_roberta_vocabulary,
)

ModelProto = sentencepiece_model_pb2.ModelProto  # type: ignore[attr-defined]


def vocabulary_of(proto: bytes) -> Vocabulary:
    """The vocabulary in DeBERTa's or XLM-RoBERTa's serialised SentencePiece model."""
    model = ModelProto.FromString(proto)
    if not model.pieces or model.trainer_spec.model_type != model.trainer_spec.UNIGRAM:
        raise ValueError("it is not a unigram model")
    pieces, scores = [e.piece for e in model.pieces], [e.score for e in model.pieces]
    character_map = base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()
    options = {"character_map": character_map, "keeps_last_space": False}
    if pieces[:3] == ["<unk>", "<s>", "</s>"]:
        # fairseq put its own four markers in the place of these, and the mask last.
        return xlm_roberta_vocabulary(
            [*ROBERTA_MARKERS[:4], *pieces[3:], "<mask>"],
            [0.0] * 4 + scores[3:] + [0.0],
            reserved=list(ROBERTA_MARKERS),
            **options,
        )
    pieces += ["[MASK]"] * ("[MASK]" not in pieces)
    reserved = [marker for marker in pieces[:5] + pieces[-1:] if marker in BERT_MARKERS]
    return deberta_vocabulary(pieces, scores, reserved=reserved, **options)


def nfc_character_map() -> str:
    """A table that does what transformers 5.0 to 5.15 put in the place of DeBERTa's own.

    That is NFC, with a space for each tab, line end or run of white space.
    """
    rules = dict.fromkeys("\t\n\r", " ")
    characters = [chr(point) for point in range(1, sys.maxunicode + 1)]
    for character in characters:
        if not unicodedata.is_normalized("NFD", character):
            parts = unicodedata.normalize("NFD", character)
            composed = unicodedata.normalize("NFC", character)
            for cut in range(1, len(parts)):
                rules[unicodedata.normalize("NFC", parts[:cut]) + parts[cut:]] = composed
            rules[character] = composed
    spaces = [c for c in characters if c.isspace() and not "\x1c" <= c <= "\x1f"]
    for length in (2, 3):
        rules |= dict.fromkeys(map("".join, itertools.product(spaces, repeat=length)), " ")
    changes = [(old, new) for old, new in rules.items() if old != new]
    normalizer = sentencepiece.SentencePieceNormalizer(norm_map=changes)
    spec = ModelProto.FromString(normalizer.serialized_model_proto()).normalizer_spec
    return base64.b64encode(spec.precompiled_charsmap).decode()
