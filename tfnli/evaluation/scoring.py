"""Compare predictions with gold labels."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from tfnli.data.labels import THREE_WAY, matching_classes, merge_label
from tfnli.data.pairs import Pair
from tfnli.errors import UserError
from tfnli.evaluation.diagnosis import diagnose
from tfnli.evaluation.slices import find_slice_columns, slice_accuracies
from tfnli.evaluation.uncertainty import calibration_error, wilson_interval

logger = logging.getLogger(__name__)


def check_scorable(
    pairs: Sequence[Pair], classes: Sequence[str], slice_by: Sequence[str] = ()
) -> None:
    """Raise now, before a model has run, the UserError that `score` would raise afterwards."""
    firsts = {pair.label: pair for pair in reversed(pairs) if pair.label is not None}
    if not firsts:
        raise UserError(
            "the data has no labels to score against. Use a split with labels, name their "
            "column with --label_column, or use `tfnli predict`."
        )
    for label, pair in firsts.items():
        if not any(matching_classes(label, classes)):
            place = f"{pair.place}: " if pair.place else ""
            raise UserError(
                f"{place}the label {label!r} is none of the model's: {', '.join(classes)}.\n"
                "Correct it, or say what each label stands for, as in "
                f"--label_names={label}={classes[0]},..."
            )
    find_slice_columns(pairs, slice_by)


def score(
    pairs: Sequence[Pair],
    predictions: Sequence[str],
    classes: Sequence[str],
    *,
    slice_by: Sequence[str] = (),
    probabilities: Sequence[Mapping[str, float]] | None = None,
) -> dict[str, Any]:
    """A report that is ready for JSON. docs/data.md describes its fields.

    Args:
        pairs: The gold data. Pairs without a label are counted, and not scored.
        predictions: The model's top label for each pair.
        classes: The model's labels, in its own order. If either they or the data are two-way,
            neutral and contradiction count as non-entailment on both sides.
        slice_by: Columns for each of whose values to report the accuracy.
        probabilities: For each pair, by class. Without them, `calibration_error` is None.
    """
    check_scorable(pairs, classes, slice_by)
    if len(predictions) != len(pairs):
        raise ValueError(f"{len(predictions)} predictions for {len(pairs)} pairs")
    if unknown := set(predictions) - set(classes):
        raise ValueError(f"predictions {sorted(unknown)} are not among the classes {classes}")

    rows = [
        (pair, pair.label, prediction)
        for pair, prediction in zip(pairs, predictions, strict=True)
        if pair.label is not None
    ]
    labels = {label for _, label, _ in rows}
    merged = not labels <= set(classes)
    scored_as = {name: merge_label(name) if merged else name for name in (*classes, *labels)}
    gold = [scored_as[label] for _, label, _ in rows]
    predicted = [scored_as[prediction] for _, _, prediction in rows]
    correct = [a == b for a, b in zip(gold, predicted, strict=True)]

    counts = Counter(zip(gold, predicted, strict=True))
    occurring = {*gold, *predicted}
    names = [name for name in dict.fromkeys([*THREE_WAY, *scored_as.values()]) if name in occurring]
    confusion = {row: {column: counts[row, column] for column in names} for row in names}
    per_label = {name: _label_scores(name, confusion) for name in names}
    warnings = diagnose(gold, [prediction for _, _, prediction in rows], classes, scored_as)
    for warning in warnings:
        logger.warning(f"Warning: {warning}")
    columns = find_slice_columns(pairs, slice_by)
    calibration = None
    if probabilities is not None:
        confidences = [
            confidence(scored_as[prediction], by_class, merged=merged)
            for pair, prediction, by_class in zip(pairs, predictions, probabilities, strict=True)
            if pair.label is not None
        ]
        calibration = calibration_error(confidences, correct)
    return {
        "accuracy": sum(correct) / len(rows),
        "accuracy_interval": list(wilson_interval(sum(correct) / len(rows), len(rows))),
        "calibration_error": calibration,
        "examples": len(rows),
        "unlabelled": len(pairs) - len(rows),
        "merged": merged,
        "macro_f1": sum(scores["f1"] for scores in per_label.values()) / len(names),
        "labels": per_label,
        "confusion": confusion,
        "slices": slice_accuracies([pair for pair, _, _ in rows], gold, correct, columns),
        "warnings": warnings,
    }


def confidence(label: str, probabilities: Mapping[str, float], *, merged: bool) -> float:
    """The probability of a label as it is scored: merged classes add up."""
    return sum(
        value
        for name, value in probabilities.items()
        if (merge_label(name) if merged else name) == label
    )


def _label_scores(name: str, confusion: dict[str, dict[str, int]]) -> dict[str, float]:
    hits = confusion[name][name]
    gold = sum(confusion[name].values())
    predicted = sum(row[name] for row in confusion.values())
    return {
        "precision": hits / predicted if predicted else 0.0,
        "recall": hits / gold if gold else 0.0,
        "f1": 2 * hits / (gold + predicted),
        "examples": gold,
    }
