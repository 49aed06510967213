"""From the model's probabilities to a sentence's scores, and from those to an answer's."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tfnli.prediction import Prediction
from tfnli.tasks.odds import entailment_odds
from tfnli.tasks.verify import calibration
from tfnli.tasks.verify.claims import Claim
from tfnli.tasks.verify.evidence import Reading, Readings
from tfnli.tasks.verify.relevance import terms, words
from tfnli.tasks.verify.results import Evidence, Passage, SentenceVerification, Verification

Pair = tuple[str, str]
Answers = Mapping[Pair, Prediction]

_PLAUSIBLE = -1.0  # log-odds of entailment below which a correction would change nothing


@dataclass(frozen=True)
class Check:
    """One sentence of an answer: which pairs the model should read, and what its answers mean.

    Attributes:
        readings: None if the sentence asserts nothing, or the document is empty.
        company: how many claims the answer has.
    """

    claim: Claim
    readings: Readings | None
    company: int

    def pairs(self) -> list[Pair]:
        """The close and the wide reading, which may be the same."""
        readings = (self.readings.close, self.readings.wide) if self.readings else ()
        return [self._pair(reading) for reading in readings]

    def rival_pairs(self, answers: Answers) -> list[Pair]:
        """Support never ends the search for the opposite. Each rival is read in both directions."""
        pairs = [self._pair(rival) for rival in self._rivals(answers)]
        return pairs + [(second, first) for first, second in pairs]

    def result(
        self, answers: Answers, threshold: float, *, three_way: bool
    ) -> SentenceVerification:
        """The scores, once the model has answered both kinds of pairs."""
        support, supporting = self._support(answers)
        contradiction, against = self._contradiction(answers, support) if three_way else (None, ())
        verdict = _verdict(support, contradiction, threshold)
        passage = self.claim.passage
        return SentenceVerification(
            passage.text,
            passage.start,
            passage.end,
            support,
            contradiction,
            verdict if self.claim.hypothesis else "no_claim",
            Evidence(supporting, against),
        )

    def signals(self, answers: Answers) -> calibration.Signals:
        """What its support is made of. The sentence must have readings."""
        assert self.readings
        close, wide = self._log_odds(answers)
        own = terms(self.claim.own)
        found = 1 - len(own - terms(self.readings.wide.premise)) / max(len(own), 1)
        rewording = calibration.rewording(len(words(self.claim.own)), self.readings.reworded)
        pieces = calibration.pieces(len(self.readings.close.passages))
        return calibration.Signals(
            entailment=(close + wide) / 2,
            disagreement=abs(close - wide),
            contradiction=sum(_denial(answers[pair]) for pair in self.pairs()) / 2,
            new_number=self.readings.new_number,
            rewording=found * rewording,
            pieces=pieces,
            splicing=pieces * (1 - self.readings.reworded),
            company=found * calibration.company(self.company),
        )

    def _support(self, answers: Answers) -> tuple[float, tuple[Passage, ...]]:
        if not self.readings:
            return float(not self.claim.hypothesis), ()
        close, wide = self._log_odds(answers)
        shown = self.readings.close if close >= min(wide, 0) else self.readings.wide
        return calibration.support(self.signals(answers)), shown.passages

    def _contradiction(self, answers: Answers, support: float) -> tuple[float, tuple[Passage, ...]]:
        if not self.readings or not self.readings.related:
            return 0.0, ()
        # The evidence for a claim cannot also be against it. Only a rival can make it conflict.
        denied = self.signals(answers).contradiction
        found = [(min(denied, 1 - support), self.readings.close.passages)]
        for rival in self._rivals(answers):
            premise, hypothesis = self._pair(rival)
            there, back = (
                _denial(answers[x]) for x in ((premise, hypothesis), (hypothesis, premise))
            )
            # A real contradiction holds in both directions. Most false alarms do not.
            found.append((there * (1 + 2 * back) / 3, rival.passages))
        return max(found, key=lambda each: each[0])

    def _rivals(self, answers: Answers) -> Sequence[Reading]:
        if self.readings and max(self._log_odds(answers)) >= _PLAUSIBLE:
            return self.readings.rivals
        return ()

    def _log_odds(self, answers: Answers) -> list[float]:
        return [math.log(entailment_odds(answers[pair])) for pair in self.pairs()]

    def _pair(self, reading: Reading) -> Pair:
        return reading.premise, self.claim.hypothesis


def judge(
    checks: Sequence[Check], answers: Answers, threshold: float, *, three_way: bool
) -> Verification:
    """An answer is as good as its weakest sentence."""
    sentences = tuple(check.result(answers, threshold, three_way=three_way) for check in checks)
    claims = [sentence for sentence in sentences if sentence.verdict != "no_claim"]
    if not claims:
        contradiction = 0.0 if three_way else None
        return Verification(1.0, contradiction, "no_claim", Evidence((), ()), sentences, False)
    support = min(sentence.support for sentence in claims)
    worst = max(claims, key=lambda sentence: sentence.contradiction or 0.0)
    return Verification(
        support,
        worst.contradiction,
        _verdict(support, worst.contradiction, threshold),
        Evidence(_in_order(x.evidence.support for x in claims), worst.evidence.contradiction),
        sentences,
        any(answers[pair].truncated for check in checks for pair in check.pairs()),
    )


def _in_order(groups: Iterable[Sequence[Passage]]) -> tuple[Passage, ...]:
    passages = {passage for group in groups for passage in group}
    return tuple(sorted(passages, key=lambda passage: (passage.chunk, passage.start, passage.end)))


def _denial(prediction: Prediction) -> float:
    """A model with no such class is taken to split its doubt evenly."""
    doubt = 1 / (1 + entailment_odds(prediction))
    return prediction.probabilities.get("contradiction", doubt / 2)


def _verdict(support: float, contradiction: float | None, threshold: float) -> str:
    if contradiction is not None and contradiction >= threshold:
        return "conflicting" if support >= threshold else "contradicted"
    return "supported" if support >= threshold else "unsupported"
