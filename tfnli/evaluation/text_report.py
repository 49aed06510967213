"""A report as plain-text tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from tfnli.evaluation.slices import HANS_CELLS

_MOST_NAMED_COLUMNS = 6  # a wider confusion matrix numbers its labels, to fit a terminal


def format_report(report: dict[str, Any]) -> str:
    """Lay out what `evaluate` returned."""
    if "confusion" not in report:  # claims have a few figures, and no labels
        return _table(["figure", "value"], [[name, _figure(n)] for name, n in report.items()])
    unit = report.get("unit", "pairs")
    summary = (
        f"Accuracy {report['accuracy']:.1%} on {report['examples']:,} {unit}, "
        f"macro F1 {report['macro_f1']:.1%}"
    )
    low, high = report["accuracy_interval"]
    summary += f"\n95% interval of the accuracy: {low:.1%} to {high:.1%}"
    if report["calibration_error"] is not None:
        summary += f"\nExpected calibration error: {report['calibration_error']:.1%}"
    if report["unlabelled"]:
        summary += f"\nRows without a label, not scored: {report['unlabelled']:,}"
    if report["merged"]:
        summary += "\nNeutral and contradiction count as non-entailment."
    parts = [summary, _label_table(report["labels"], unit), _confusion_table(report["confusion"])]
    slices = dict(report["slices"])
    if HANS_CELLS in slices:
        parts.append(
            _hans_table(slices.pop(HANS_CELLS), slices.pop("heuristic"), slices.pop("label"))
        )
    parts += [_slice_table(name, values, unit) for name, values in slices.items()]
    parts += [f"Warning: {warning}" for warning in report["warnings"]]
    return "\n\n".join(parts)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def _label_table(labels: Mapping[str, Any], unit: str) -> str:
    rows = [
        [name, *(f"{of[key]:.1%}" for key in ("precision", "recall", "f1")), f"{of['examples']:,}"]
        for name, of in labels.items()
    ]
    return _table(["label", "precision", "recall", "F1", unit], rows)


def _confusion_table(confusion: Mapping[str, Any]) -> str:
    numbered = len(confusion) > _MOST_NAMED_COLUMNS
    numbers = {name: str(number) for number, name in enumerate(confusion, 1)}
    rows = [
        [f"{numbers[gold]}. {gold}" if numbered else gold, *(f"{n:,}" for n in row.values())]
        for gold, row in confusion.items()
    ]
    return _table(["gold \\ predicted", *(numbers.values() if numbered else confusion)], rows)


def _hans_table(
    cells: Mapping[str, Any], heuristics: Mapping[str, Any], labels: Mapping[str, Any]
) -> str:
    def percent(cell: Mapping[str, float] | None) -> str:
        return f"{cell['accuracy']:.1%}" if cell else "-"

    rows = [
        [label, *(percent(cells.get(f"{name}/{label}")) for name in heuristics), percent(overall)]
        for label, overall in labels.items()
    ]
    rows.append(["all", *map(percent, heuristics.values()), ""])
    return _table(["gold \\ heuristic", *heuristics, "all"], rows)


def _slice_table(name: str, values: Mapping[str, Any], unit: str) -> str:
    rows = [
        [" ".join(value.split()), f"{cell['accuracy']:.1%}", f"{cell['examples']:,}"]
        for value, cell in values.items()
    ]
    return _table([name, "accuracy", unit], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Names to the left, figures to the right."""
    sides = ["left", *["right"] * (len(header) - 1)]
    return tabulate(rows, header, colalign=sides, disable_numparse=True)
