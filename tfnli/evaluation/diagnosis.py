"""Signs that a score reflects a mistake in the set-up, and not the model."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence

from tfnli.errors import named

_FEWEST_EXAMPLES = 5
_MOST_CLASSES_TO_PERMUTE = 6


def diagnose(
    counts: Counter[tuple[str, str]],
    classes: Sequence[str],
    scored_as: Mapping[str, str],
    unit: str,
) -> list[str]:
    """Warnings about `counts` of (gold label, model's own label); `scored_as` maps the second."""
    gold: Counter[str] = Counter()
    for (label, _), count in counts.items():
        gold[label] += count
    total, (first, *others) = gold.total(), {prediction for _, prediction in counts}
    if total < _FEWEST_EXAMPLES:
        return []
    if not others and set(gold) != {scored_as[first]}:
        return [
            f"the predictions are constant: {first!r} for all {total:,} {unit}. The "
            "model may be untrained, or its training may have diverged."
        ]
    if len(classes) > _MOST_CLASSES_TO_PERMUTE or unit != "pairs":
        return []

    def accuracy(order: Sequence[str]) -> float:
        renamed = zip(classes, order, strict=True)
        return sum(counts[scored_as[new], old] for old, new in renamed) / total

    order = max(itertools.permutations(classes), key=accuracy)
    actual, best = accuracy(classes), accuracy(order)
    majority = max(gold.values()) / total
    # A difference of two accuracies on n pairs has a standard error of at most 1 / sqrt(n). The
    # other order must also beat always giving the commonest label, as a biased model would not.
    if best - actual < max(0.15, 2.5 / math.sqrt(total)) or best - majority < 0.1:
        return []
    return [
        f"another label order would score far better: {best:.1%} instead of {actual:.1%}, if the "
        f"model's outputs {', '.join(classes)} meant {', '.join(order)}. Check "
        f"{named('label_names')} and the model's own label names."
    ]
