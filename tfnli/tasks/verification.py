"""Does a document support a claim, or contradict it?

An NLI model reads a few sentences well and a whole article badly. So each sentence of a claim is
read against short pieces of evidence, and support and contradiction are sought separately.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tfnli.errors import UserError
from tfnli.prediction import Prediction
from tfnli.tasks.odds import entailment_odds
from tfnli.tasks.passages import Passage, split_passages
from tfnli.tasks.relevance import Index, terms

Predict = Callable[[list[tuple[str, str]]], list[Prediction]]
_Evidence = tuple[int, ...]  # sentences of the document, in its order

# Measure a change to these with benchmarks/verification.py, and choose on its tuning part.
_MOST_SENTENCES = 3  # read together, and also the fewest that are read alone
_RELATED = 0.4  # below this, a model's "contradiction" mostly means "about something else"
_WEIGHT_ALONE = 0.15  # of the best single sentence: joined ones let a wrongly spliced claim pass
_PER_UNSEEN_TERM, _MOST_UNSEEN_TERMS = 0.3, 5  # log-odds, for terms that the document never uses
_REWORDING = 0.2  # the share of its support that a wholly reworded claim loses
_ONE_WAY = 1 / 3  # what is left of a contradiction that the model denies in the other direction
_CONVINCING = 2.0  # log-odds at which one sentence is evidence enough


@dataclass(frozen=True)
class Evidence:
    """The passages of the document that each score rests on, however low it is."""

    support: tuple[Passage, ...]
    contradiction: tuple[Passage, ...]


@dataclass(frozen=True)
class SentenceVerification:
    """The result for one sentence of a claim: `text` is `claim[start:end]`."""

    text: str
    start: int
    end: int
    support: float
    contradiction: float | None
    verdict: str
    evidence: Evidence


@dataclass(frozen=True)
class Verification:
    """A claim has the support of its weakest sentence, and the contradiction of its worst.

    Attributes:
        contradiction: None if the model has no such label.
        verdict: "supported", "contradicted", "conflicting" (both) or "unsupported" (neither).
        truncated: whether some evidence was too long for the model and was shortened.
    """

    support: float
    contradiction: float | None
    verdict: str
    evidence: Evidence
    sentences: tuple[SentenceVerification, ...]
    truncated: bool


def check_threshold(threshold: float) -> None:
    """Refuse a threshold that would give every claim one verdict."""
    if not 0 < threshold < 1:
        raise UserError(f"--threshold={threshold}: give a number between 0 and 1.")


def claim_problem(claim: str) -> str | None:
    """Why this claim cannot be verified, if it cannot."""
    if any(map(str.isalnum, claim)):
        return None
    return f"the claim {claim!r:.40} has no words. Write it as one or more sentences."


def verify_claims(
    predict: Predict, rows: Sequence[tuple[str, str]], *, threshold: float, three_way: bool
) -> list[Verification]:
    """Verify (document, claim) rows. The model runs three times, on all rows together."""
    check_threshold(threshold)
    for _, claim in rows:
        if problem := claim_problem(claim):
            raise UserError(problem)
    documents = {text: _Document(text) for text in {document for document, _ in rows}}
    answers: dict[tuple[str, str], Prediction] = {}
    claims = [
        [_Search(documents[document], part, answers, three_way) for part in split_passages(claim)]
        for document, claim in rows
    ]
    for stage in (_Search.likely_pairs, _Search.remaining_pairs, _Search.reversed_pairs):
        asked = dict.fromkeys(pair for claim in claims for one in claim for pair in stage(one))
        new = [pair for pair in asked if pair not in answers]
        answers.update(zip(new, predict(new), strict=True))
    return [_combine(searches, threshold) for searches in claims]


class _Document:
    def __init__(self, text: str) -> None:
        self.passages = split_passages(text)
        self.index = Index([passage.text for passage in self.passages])


class _Search:
    """One sentence of a claim: which pairs the model should read, and what its answers mean."""

    def __init__(
        self,
        document: _Document,
        claim: Passage,
        answers: dict[tuple[str, str], Prediction],
        three_way: bool,
    ) -> None:
        self._passages, self._index = document.passages, document.index
        self._claim, self._answers, self._three_way = claim, answers, three_way
        self._terms = terms(claim.text)
        self._related = [
            (n,)
            for n in range(len(self._passages))
            if three_way and self._index.relatedness(self._terms, n) >= _RELATED
        ]
        closest = self._index.ranked(self._terms, _MOST_SENTENCES)
        self._alone = sorted({*self._related, *((n,) for n in closest)})
        groups = [closest, self._index.cover(self._terms, _MOST_SENTENCES)]
        groups += [[n - 1, n] for n in closest[:1] if self._index.refers_back(n)]
        self._together = sorted({tuple(sorted(group)) for group in groups if len(group) > 1})

    def likely_pairs(self) -> Iterable[tuple[str, str]]:
        """Every related sentence, so that support never ends the search for the opposite."""
        return map(self._pair, [*self._alone, *self._together])

    def remaining_pairs(self) -> Iterable[tuple[str, str]]:
        """Without support so far, all other sentences: one may say the same in other words."""
        if all(self._log_odds(evidence) < 0 for evidence in [*self._alone, *self._together]):
            self._alone = [(n,) for n in range(len(self._passages))]
        return map(self._pair, self._alone)

    def reversed_pairs(self) -> Iterable[tuple[str, str]]:
        """A real contradiction holds in both directions. Most false alarms do not."""
        return (self._pair(evidence)[::-1] for evidence in self._related if self._suspect(evidence))

    @property
    def truncated(self) -> bool:
        """Whether the model shortened anything that it was given."""
        return any(self._answers[pair].truncated for pair in self.likely_pairs())

    def result(self, threshold: float) -> SentenceVerification:
        """The scores, once the model has answered all three kinds of pairs."""
        support, supporting = self._support()
        against = max(self._related, key=self._contradiction, default=())
        contradiction = self._contradiction(against) if self._three_way else None
        evidence = Evidence(*(tuple(self._passages[n] for n in e) for e in (supporting, against)))
        claim, verdict = self._claim, _verdict(support, contradiction, threshold)
        return SentenceVerification(
            claim.text, claim.start, claim.end, support, contradiction, verdict, evidence
        )

    def _support(self) -> tuple[float, _Evidence]:
        if not self._passages:
            return 0.0, ()
        alone = max(self._alone, key=self._log_odds)
        best = max([alone, *self._together], key=self._log_odds)
        log_odds = _WEIGHT_ALONE * self._log_odds(alone)
        log_odds += (1 - _WEIGHT_ALONE) * self._log_odds(best)
        log_odds -= _PER_UNSEEN_TERM * min(self._index.unseen(self._terms), _MOST_UNSEEN_TERMS)
        # The words only ever lower a score: sharing them is no support.
        kept = 1 - _REWORDING * self._index.reworded_share(self._claim.text)
        shown = alone if self._log_odds(alone) >= _CONVINCING else best
        return kept / (1 + math.exp(-log_odds)), shown

    def _contradiction(self, evidence: _Evidence) -> float:
        if not evidence:
            return 0.0
        pair = self._pair(evidence)
        backwards = self._denial(pair[::-1]) if self._suspect(evidence) else 0.0
        return self._denial(pair) * (_ONE_WAY + (1 - _ONE_WAY) * backwards)

    def _suspect(self, evidence: _Evidence) -> bool:
        return self._denial(self._pair(evidence)) >= _ONE_WAY

    def _denial(self, pair: tuple[str, str]) -> float:
        return self._answers[pair].probabilities["contradiction"]

    def _log_odds(self, evidence: _Evidence) -> float:
        return math.log(entailment_odds(self._answers[self._pair(evidence)]))

    def _pair(self, evidence: _Evidence) -> tuple[str, str]:
        return " ".join(self._passages[n].text for n in evidence), self._claim.text


def _combine(searches: Sequence[_Search], threshold: float) -> Verification:
    sentences = tuple(search.result(threshold) for search in searches)
    support = min(sentence.support for sentence in sentences)
    worst = max(sentences, key=lambda sentence: sentence.contradiction or 0.0)
    supporting = {passage for sentence in sentences for passage in sentence.evidence.support}
    in_order = tuple(sorted(supporting, key=lambda passage: passage.start))
    return Verification(
        support,
        worst.contradiction,
        _verdict(support, worst.contradiction, threshold),
        Evidence(in_order, worst.evidence.contradiction),
        sentences,
        any(search.truncated for search in searches),
    )


def _verdict(support: float, contradiction: float | None, threshold: float) -> str:
    if contradiction is not None and contradiction >= threshold:
        return "conflicting" if support >= threshold else "contradicted"
    return "supported" if support >= threshold else "unsupported"
