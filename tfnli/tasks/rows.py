"""Add results to a stream of a user's rows.

Each row comes back with its own fields, then its result. One that cannot be scored keeps its place,
with empty results and an `error`.
"""

import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from tfnli.data import BadRow, Pair, TextRow
from tfnli.progress import progress_bar
from tfnli.tasks.classification import Question
from tfnli.tasks.predictor import Predictor
from tfnli.tasks.verification import Verification, claim_problem

logger = logging.getLogger(__name__)

_Row = TypeVar("_Row", Pair, TextRow)

_PAIRS_AT_ONCE = 1024  # enough to sort into even batches
_CLAIMS_AT_ONCE = 32
_PREDICTION_FIELDS = ("prediction", "probabilities", "truncated")


def predict_rows(nli: Predictor, rows: Iterable[Pair | BadRow]) -> Iterator[dict[str, Any]]:
    """The lines of `tfnli predict`."""

    def answer(pairs: list[Pair]) -> Iterator[Sequence[Any]]:
        return ((p.label, p.probabilities, p.truncated) for p in nli.predict_many(pairs))

    return _with_results(rows, answer, _PREDICTION_FIELDS, _PAIRS_AT_ONCE, "pairs")


def classify_rows(
    nli: Predictor, rows: Iterable[TextRow | BadRow], question: Question
) -> Iterator[dict[str, Any]]:
    """The lines of `tfnli classify`. With `multi_label`, a prediction is a list."""

    def answer(chunk: list[TextRow]) -> Iterator[Sequence[Any]]:
        texts = [row.texts[0] for row in chunk]
        for found in nli.classify_many(texts, **dataclasses.asdict(question)):
            prediction = list(found.labels) if question.multi_label else found.label
            yield prediction, found.probabilities, found.truncated

    at_once = max(_PAIRS_AT_ONCE // len(question.labels), 1)
    return _with_results(rows, answer, _PREDICTION_FIELDS, at_once, "texts")


def verify_rows(
    nli: Predictor, rows: Iterable[TextRow | BadRow], *, threshold: float
) -> Iterator[dict[str, Any]]:
    """The lines of `tfnli verify`."""

    def checked(row: TextRow | BadRow) -> TextRow | BadRow:
        problem = isinstance(row, TextRow) and claim_problem(row.texts[1])
        return BadRow(row.fields, row.place, problem) if problem else row

    def answer(chunk: list[TextRow]) -> Iterator[Sequence[Any]]:
        for found in nli.verify_many([row.texts for row in chunk], threshold=threshold):
            yield list(dataclasses.asdict(found).values())

    names = [field.name for field in dataclasses.fields(Verification)]
    return _with_results(map(checked, rows), answer, names, _CLAIMS_AT_ONCE, "claims")


def _with_results(
    rows: Iterable[_Row | BadRow],
    answer: Callable[[list[_Row]], Iterator[Sequence[Any]]],
    names: Sequence[str],
    at_once: int,
    unit: str,
) -> Iterator[dict[str, Any]]:
    remaining = iter(rows)
    truncated = unscored = 0
    with progress_bar(unit=f" {unit}", delay=5, leave=False) as bar:
        while chunk := list(itertools.islice(remaining, at_once)):
            answers = answer([row for row in chunk if not isinstance(row, BadRow)])
            for row in chunk:
                result: dict[str, Any]
                if isinstance(row, BadRow):
                    result = dict.fromkeys(names) | {"error": f"{row.place}: {row.reason}"}
                    unscored += 1
                else:
                    result = dict(zip(names, next(answers), strict=True))
                    truncated += result["truncated"]
                yield _beside(row.fields, result)
            bar.update(len(chunk))
    if truncated:
        logger.warning("%d %s were too long and were shortened; see `truncated`", truncated, unit)
    if unscored:
        logger.warning("%d rows could not be scored; each keeps its place, with `error`", unscored)


def _beside(fields: Mapping[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    """A user's column that has a result's name is kept as `input_NAME`."""
    row: dict[str, Any] = {}
    for name, value in fields.items():
        key = name
        while key in result or key in row or (key != name and key in fields):
            key = f"input_{key}"
        row[key] = value
    return row | result
