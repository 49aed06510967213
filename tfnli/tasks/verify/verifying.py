"""`verify` and `verify_many`, for anything that scores pairs."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tfnli.data import ClaimOptions, TextRow, rows_of
from tfnli.prediction import Prediction
from tfnli.progress import progress_bar
from tfnli.tasks.odds import require_entailment
from tfnli.tasks.text_warnings import warning_of
from tfnli.tasks.verify.answers import (
    DEFAULT_THRESHOLD,
    Document,
    check_threshold,
    checked,
    chunks_of,
)
from tfnli.tasks.verify.claims import read_claims
from tfnli.tasks.verify.evidence import Sources
from tfnli.tasks.verify.results import Verification
from tfnli.tasks.verify.verdict import Check, Pair, judge

Predict = Callable[[list[Pair]], list[Prediction]]

_ROWS_AT_ONCE = 32
_PAIRS_AT_ONCE = 96  # between two steps of the progress bar
_DOCUMENTS_KEPT = 16


class Verifying:
    """A mixin for a class that has `predict_many(pairs)` and `labels`."""

    labels: tuple[str, ...]
    english_only: bool = True
    predict_many: Callable[..., list[Prediction]]

    def verify(
        self,
        document: Document,
        claim: str,
        question: str | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        *,
        show_progress: bool = False,
    ) -> Verification:
        """Whether `document` supports or contradicts `claim`, sentence by sentence, and where.

        Args:
            document: a text, or a list of retrieved chunks.
            claim: one sentence, or a whole answer as an assistant wrote it.
            question: what it answers. A short answer, such as "Yes.", is read with it.
            threshold: the support or contradiction that decides a verdict.
        """
        rows = [(document, claim, question)]
        return self.verify_many(rows, threshold=threshold, show_progress=show_progress)[0]

    def verify_many(
        self,
        rows: Iterable[Any],
        *,
        threshold: float = DEFAULT_THRESHOLD,
        show_progress: bool = False,
    ) -> list[Verification]:
        """Verify a DataFrame, mappings or tuples of `document`, `claim` and maybe `question`."""
        require_entailment(self.labels, "verify")
        check_threshold(threshold)
        asked = list(checked(rows_of(rows, ClaimOptions.roles)))
        texts = ((" ".join(chunks_of(row.texts[0])), row.texts[1]) for row in asked)
        with warning_of(texts, english_only=self.english_only):
            three_way = "contradiction" in self.labels
            return _verify(self.predict_many, asked, threshold, three_way, show_progress)


def verify_claims(
    predict: Predict, rows: Iterable[Any], *, threshold: float, three_way: bool
) -> list[Verification]:
    """`verify_many` for a bare function from pairs to predictions."""
    check_threshold(threshold)
    asked = list(checked(rows_of(rows, ClaimOptions.roles)))
    return _verify(predict, asked, threshold, three_way, show_progress=False)


def plan(rows: Iterable[TextRow]) -> Iterator[list[Check]]:
    """For each row, what the model is to read for each sentence. This needs no model."""
    read = functools.lru_cache(_DOCUMENTS_KEPT)(Sources)
    for row in rows:
        sources = read(chunks_of(row.texts[0]))
        claims = read_claims(row.texts[1], row.question, sources.index)
        count = len({claim.hypothesis for claim in claims} - {""})
        yield [Check(x, sources.readings(x) if x.hypothesis else None, count) for x in claims]


def _verify(
    predict: Predict,
    rows: Sequence[TextRow],
    threshold: float,
    three_way: bool,
    show_progress: bool,
) -> list[Verification]:
    results: list[Verification] = []
    planned = plan(rows)
    answers: dict[Pair, Prediction] = {}
    layout = "verifying {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    bar = progress_bar(total=len(rows), bar_format=layout, disable=not show_progress, delay=2)

    def read(pairs: Iterable[Pair], share: float) -> None:
        new = sorted(set(pairs) - answers.keys(), key=lambda pair: (len("".join(pair)), pair))
        for start in range(0, len(new), _PAIRS_AT_ONCE):
            part = new[start : start + _PAIRS_AT_ONCE]
            answers.update(zip(part, predict(part), strict=True))
            bar.update(min(share * len(part) / len(new), len(rows) - bar.n))

    with bar:
        while batch := list(itertools.islice(planned, _ROWS_AT_ONCE)):
            checks = [check for row in batch for check in row]
            read((pair for check in checks for pair in check.pairs()), len(batch))
            if three_way:
                read((pair for check in checks for pair in check.rival_pairs(answers)), 0)
            results += [judge(row, answers, threshold, three_way=three_way) for row in batch]
            answers.clear()
    return results
