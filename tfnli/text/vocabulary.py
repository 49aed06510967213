"""A backbone's subword vocabulary, as plain data."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Vocabulary:
    """Everything needed to give a backbone its own piece ids."""

    kind: str  # "wordpiece", "bpe", "unigram" or "words"
    pieces: list[str]  # by id
    start: str
    separator: str
    unknown: str
    # Pieces that are recognised wherever they stand in a text, before anything is normalised.
    reserved: list[str] = field(default_factory=list)
    # Those among them that swallow the white space to their left, like RoBERTa's <mask>.
    left_stripped: list[str] = field(default_factory=list)
    separators_between: int = 1
    # WordPiece
    lowercase: bool = False
    strip_accents: bool = False
    split_cjk: bool = True
    # BPE
    merges: list[str] = field(default_factory=list)
    add_prefix_space: bool = False
    # Unigram: each piece's log-probability, and SentencePiece's normalisation table in base64
    scores: list[float] = field(default_factory=list)
    character_map: str = ""
    # Words: each one's id, since several may share a vector; how many ids from `unknown`'s on are
    # for unknown words; and, for ELMo, the length to which each word is spelled out
    word_ids: list[int] = field(default_factory=list)
    num_unknown: int = 1
    characters_per_word: int = 0
    # Unigram: whether a space that normalisation leaves at the end of a text is a piece
    keeps_last_space: bool = True

    def ids(self) -> dict[str, int]:
        """Each piece's id."""
        return dict(zip(self.pieces, self.word_ids or range(len(self.pieces)), strict=True))


BERT_MARKERS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
ROBERTA_MARKERS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")


def word_vocabulary(ids: dict[str, int], **options: Any) -> Vocabulary:
    """A vocabulary of whole words. Id 0 is the markers', and unknown words' ids start at 1."""
    marker, unknown = "[a marker]", "[an unknown word]"  # no word holds a space
    ids = {marker: 0, unknown: 1} | ids
    return Vocabulary(
        "words", list(ids), marker, marker, unknown, word_ids=[*ids.values()], **options
    )


def bert_vocabulary(pieces: list[str], **options: Any) -> Vocabulary:
    """A WordPiece vocabulary with BERT's markers."""
    options = {"reserved": [marker for marker in BERT_MARKERS if marker in pieces]} | options
    return Vocabulary("wordpiece", pieces, "[CLS]", "[SEP]", "[UNK]", **options)


def deberta_vocabulary(pieces: list[str], scores: list[float], **options: Any) -> Vocabulary:
    """A unigram vocabulary with BERT's markers."""
    return Vocabulary("unigram", pieces, "[CLS]", "[SEP]", "[UNK]", scores=scores, **options)


def xlm_roberta_vocabulary(pieces: list[str], scores: list[float], **options: Any) -> Vocabulary:
    """A unigram vocabulary with RoBERTa's markers."""
    options |= {"scores": scores, "separators_between": 2}
    return Vocabulary("unigram", pieces, "<s>", "</s>", "<unk>", **options)


def roberta_vocabulary(pieces: list[str], merges: list[str], **options: Any) -> Vocabulary:
    """A byte-level BPE vocabulary with RoBERTa's markers."""
    reserved = [marker for marker in ROBERTA_MARKERS if marker in pieces]
    options = {"reserved": reserved, "left_stripped": ["<mask>"], "merges": merges} | options
    return Vocabulary("bpe", pieces, "<s>", "</s>", "<unk>", separators_between=2, **options)
