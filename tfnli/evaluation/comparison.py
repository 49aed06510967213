"""One page that sets several models' results on the same pairs side by side."""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tfnli.data.labels import merge_label
from tfnli.data.pairs import Pair
from tfnli.evaluation.scoring import confidence
from tfnli.evaluation.uncertainty import difference_interval, wilson_interval
from tfnli.pages import render
from tfnli.prediction import Prediction

_ERRORS_SHOWN = 10


class Evaluated(NamedTuple):
    """A model's report, and its prediction for each pair."""

    report: dict[str, Any]
    predictions: Sequence[Prediction]


class _Answer(NamedTuple):
    pair: Pair
    gold: str
    predicted: str
    confidence: float

    @property
    def right(self) -> bool:
        return self.gold == self.predicted


def compare_as_html(
    pairs: Sequence[Pair], results: Mapping[str, Evaluated], *, title: str = "Evaluation"
) -> str:
    """A self-contained page. Each model is compared with the first, pair by pair."""
    answers = {name: _answers(pairs, result) for name, result in results.items()}
    baseline = next(iter(answers.values()))
    models = []
    for name, own in answers.items():
        errors = (answer for answer in own if not answer.right)
        models.append(
            {
                "name": name,
                "report": results[name].report,
                "change": None if own is baseline else _change(baseline, own),
                "errors": heapq.nlargest(_ERRORS_SHOWN, errors, lambda error: error.confidence),
            }
        )
    slices = _slices([result.report for result in results.values()])
    return render(
        "comparison.html", title=title, models=models, slices=slices, interval=wilson_interval
    )


def _answers(pairs: Sequence[Pair], result: Evaluated) -> list[_Answer]:
    merged = result.report["merged"]
    answers = []
    for pair, prediction in zip(pairs, result.predictions, strict=True):
        if pair.label is not None:
            labels = pair.label, prediction.label
            gold, predicted = map(merge_label, labels) if merged else labels
            sure = confidence(predicted, prediction.probabilities, merged=merged)
            answers.append(_Answer(pair, gold, predicted, sure))
    return answers


def _change(before: Sequence[_Answer], after: Sequence[_Answer]) -> dict[str, Any]:
    steps = [new.right - old.right for old, new in zip(before, after, strict=True)]
    gained, lost = steps.count(1), steps.count(-1)
    return {
        "difference": (gained - lost) / len(steps),
        "interval": difference_interval(gained, lost, len(steps)),
        "gained": gained,
        "lost": lost,
    }


def _slices(reports: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, list[Any]]]:
    """By column and value, each model's cell. Merged labels can leave a model without one."""
    table: dict[str, dict[str, list[Any]]] = {}
    for index, report in enumerate(reports):
        for column, values in report["slices"].items():
            for value, cell in values.items():
                table.setdefault(column, {}).setdefault(value, [None] * len(reports))[index] = cell
    return table
