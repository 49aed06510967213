"""Claims that say whether they are supported: scoring a model on them, and training on them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tfnli.data import Pair, TextRow, stream_labelled_claims
from tfnli.errors import UserError
from tfnli.tasks.verify.answers import DEFAULT_THRESHOLD, checked
from tfnli.tasks.verify.results import Verification
from tfnli.tasks.verify.verdict import Check
from tfnli.tasks.verify.verifying import Verifying, plan


def labelled_claims(rows: Iterable[Any]) -> list[TextRow]:
    """Rows of `document`, `claim`, `supported` and maybe `question`, checked without a model."""
    found = list(_stream(rows))
    if not found:
        raise UserError("there are no labelled claims. Give rows of document, claim and supported.")
    return found


def evaluate_claims(
    nli: Verifying,
    rows: Iterable[Any],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    show_progress: bool = False,
) -> dict[str, Any]:
    """The report that `tfnli evaluate --json` prints for labelled claims."""
    claims = labelled_claims(rows)
    results = nli.verify_many(claims, threshold=threshold, show_progress=show_progress)
    return score_claims(results, [bool(row.supported) for row in claims], threshold)


def score_claims(
    results: Sequence[Verification], supported: Sequence[bool], threshold: float = DEFAULT_THRESHOLD
) -> dict[str, Any]:
    """How well `support` tells true claims from false. Figures that need both may be None."""
    from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve

    truth, scores = np.array(supported, bool), np.array([result.support for result in results])
    true_passed, false_passed = (
        float(np.mean(scores[part] >= threshold)) if part.any() else None
        for part in (truth, ~truth)
    )
    report = {
        "examples": len(results),
        **dict.fromkeys(["auc", "balanced_accuracy", "best_threshold", "best_balanced_accuracy"]),
        "threshold": threshold,
        "true_passed": true_passed,
        "false_passed": false_passed,
        "brier_score": float(brier_score_loss(truth, scores, pos_label=True)),
        "truncated": sum(result.truncated for result in results),
    }
    if true_passed is None or false_passed is None:
        return report
    false_rates, true_rates, cuts = roc_curve(truth, scores, drop_intermediate=False)
    best = 1 + np.argmax((true_rates - false_rates)[1:])  # the first cut passes nothing
    # Halfway to the next score, so that rounding cannot move a claim across it.
    between = (cuts[best] + np.append(cuts, 0)[best + 1]) / 2
    return report | {
        "auc": float(roc_auc_score(truth, scores)),
        "balanced_accuracy": (true_passed + 1 - false_passed) / 2,
        "best_threshold": float(np.clip(between, 1e-12, 1 - 1e-12)),
        "best_balanced_accuracy": float(true_rates[best] + 1 - false_rates[best]) / 2,
    }


def training_pairs(rows: Iterable[Any]) -> Iterator[Pair]:
    """The evidence and the hypotheses that `verify` would read, with two-way labels.

    Every sentence of a supported answer is entailed. Nobody has said which sentence of another
    answer is false, so its sentences make one hypothesis, against the close evidence of them all.
    """
    claims, copies = itertools.tee(_stream(rows))
    for row, checks in zip(claims, plan(copies), strict=True):
        checks = [check for check in checks if check.readings]
        label = "entailment" if row.supported else "non-entailment"
        pairs = [check.pairs()[-1] for check in checks]
        if len(checks) > 1:
            # The whole of a true answer too, or a long hypothesis would always mean a false one.
            pairs = [*pairs, _whole(checks)] if row.supported else [_whole(checks)]
        for premise, hypothesis in pairs:
            yield Pair(premise, hypothesis, label, place=row.place)


def _whole(checks: Sequence[Check]) -> tuple[str, str]:
    premises, hypotheses = zip(*(check.pairs()[0] for check in checks), strict=True)
    lines = dict.fromkeys(line for premise in premises for line in premise.split("\n"))
    parts = [h for h in dict.fromkeys(hypotheses) if not any(h in x != h for x in hypotheses)]
    return "\n".join(lines), " ".join(parts)


def _stream(rows: Iterable[Any]) -> Iterator[TextRow]:
    return checked(stream_labelled_claims(rows))
