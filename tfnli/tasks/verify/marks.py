"""The labels of words, and how a training pair carries them."""

from typing import NamedTuple

from tfnli.data import Pair

WORD_LABELS = ("supported", "unsupported", "contradicted", "no_claim")

# A set of labels is a number with one bit for each, since data often leaves a choice.
SUPPORTED, UNSUPPORTED, CONTRADICTED, NO_CLAIM = 1, 2, 4, 8
FINE, WRONG = SUPPORTED | NO_CLAIM, UNSUPPORTED | CONTRADICTED
ANY = FINE | WRONG

FULL_DOUBT = 10_000

MARKS_FIELD = "tfnli_marks"  # among a pair's fields
STOPS = ".,;:!?#|"  # the model reads these, but is neither taught nor allowed to blame them

_BY_PAIR_LABEL = {
    "entailment": (SUPPORTED, 0),
    "neutral": (SUPPORTED | UNSUPPORTED, WRONG),
    "contradiction": (SUPPORTED | WRONG, CONTRADICTED),
    "non-entailment": (SUPPORTED | WRONG, WRONG),
}


class Mark(NamedTuple):
    """What is known of the words in `hypothesis[start:end]`. A later mark overrides an earlier.

    Attributes:
        allowed: the labels that each of them may have.
        sentence: the number, from 1, of the stretch that is judged as a whole.
        needed: some word of that stretch has one of these labels; 0 if the stretch is true.
        doubt: a teacher's softened probability that they are wrong, from 1 to `FULL_DOUBT`; 0 if
            no teacher has read them.
    """

    start: int
    end: int
    allowed: int
    sentence: int
    needed: int
    doubt: int = 0


def marks_of(pair: Pair) -> list[Mark]:
    """The pair's own marks, or else what its label says of its words."""
    if MARKS_FIELD in pair.fields:
        return [Mark(*mark) for mark in pair.fields[MARKS_FIELD]]
    if pair.label not in _BY_PAIR_LABEL:
        return []
    allowed, needed = _BY_PAIR_LABEL[pair.label]
    return [Mark(0, len(pair.hypothesis), allowed, 1, needed)]
