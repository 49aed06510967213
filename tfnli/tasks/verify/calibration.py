"""From what the model says of a sentence to the probability that its sources support it.

A model's own probability is too strict with a long, reworded sentence, and too lenient with one
that splices passages or brings a number of its own. And an answer's weakest sentence is the weaker
the more sentences there are. One logistic formula corrects for these.
"""

import math
from typing import NamedTuple

# Past these, length earns nothing more, so that a false sentence cannot hide in a long answer.
_FEW_WORDS, _MANY_WORDS = 10, 40
_MANY_CLAIMS = 8
_MANY_PIECES = 3


class Signals(NamedTuple):
    """What is known of one sentence, or the weight of each part of that.

    Attributes:
        entailment: the mean log-odds of entailment, over the close and the wide reading.
        disagreement: how far apart the two log-odds are. Either reading may lack the evidence.
        contradiction: the mean probability of contradiction.
        new_number: 1 if the sentence has a number that the sources lack.
        pieces: see `pieces`.
        splicing: that, times the share of the sentence that is copied. Phrases that are lifted from
            several passages all sound right, whether or not they belong together.
        rewording, company: see the functions of those names. Each is multiplied by the share of
            the sentence's terms that the evidence has, so an invented sentence gains nothing.
    """

    entailment: float
    disagreement: float
    contradiction: float
    new_number: float
    rewording: float
    pieces: float
    splicing: float
    company: float
    constant: float = 1.0


# Printed by benchmarks/verification_fit.py, for `robust`.
WEIGHTS = Signals(
    entailment=0.65,
    disagreement=0.1,
    contradiction=-3.31,
    new_number=-1.7,
    rewording=2.17,
    pieces=-0.43,
    splicing=-0.93,
    company=1.09,
    constant=1.08,
)


def support(signals: Signals) -> float:
    """The probability that the sentence is supported, if true and false are equally common."""
    logit = sum(weight * signal for weight, signal in zip(WEIGHTS, signals, strict=True))
    return 1 / (1 + math.exp(-logit))


def rewording(words: int, reworded_share: float) -> float:
    """The signal for a sentence of so many words: 0 for a short one, or a copied one."""
    return reworded_share * math.log(min(max(words, _FEW_WORDS), _MANY_WORDS) / _FEW_WORDS)


def pieces(passages: int) -> float:
    """The signal for a sentence whose words are spread over so many passages: 0 for one."""
    return math.log(min(passages, _MANY_PIECES))


def company(claims: int) -> float:
    """The signal for an answer of so many claims: 0 for a single one."""
    return math.log(min(claims, _MANY_CLAIMS))
