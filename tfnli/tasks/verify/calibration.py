"""From what the model says of a sentence to the probability that its sources support it.

A model's own probability is too strict with a long, reworded sentence, and an answer's weakest
sentence is the weaker the more sentences there are. One logistic formula corrects both.
"""

import math
from typing import NamedTuple

# Past these, length earns nothing more, so that a false sentence cannot hide in a long answer.
_FEW_WORDS, _MANY_WORDS = 10, 40
_MANY_CLAIMS = 8


class Signals(NamedTuple):
    """What is known of one sentence, or the weight of each part of that.

    Attributes:
        entailment: the mean log-odds of entailment, over the close and the wide reading.
        disagreement: how far apart the two log-odds are. Either reading may lack the evidence.
        contradiction: the mean probability of contradiction.
        unseen: the share of the sentence's terms that the sources never use.
        length: see `length`.
        company: see `company`.
    """

    entailment: float
    disagreement: float
    contradiction: float
    unseen: float
    length: float
    company: float
    constant: float = 1.0


# Printed by benchmarks/verification_fit.py, for `robust`.
WEIGHTS = Signals(0.63, 0.2, -3.11, -0.56, 0.67, 0.55, 0.65)


def support(signals: Signals) -> float:
    """The probability that the sentence is supported, if true and false are equally common."""
    logit = sum(weight * signal for weight, signal in zip(WEIGHTS, signals, strict=True))
    return 1 / (1 + math.exp(-logit))


def length(words: int) -> float:
    """The signal for a sentence of so many words: 0 for a short one."""
    return math.log(min(max(words, _FEW_WORDS), _MANY_WORDS) / _FEW_WORDS)


def company(claims: int) -> float:
    """The signal for an answer of so many claims: 0 for a single one."""
    return math.log(min(claims, _MANY_CLAIMS))
