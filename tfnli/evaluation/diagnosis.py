"""Signs that a score reflects a mistake in the set-up, and not the model."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence

_FEWEST_EXAMPLES = 5
_MOST_CLASSES_TO_PERMUTE = 6


def diagnose(
    gold: Sequence[str],
    predictions: Sequence[str],
    classes: Sequence[str],
    scored_as: Mapping[str, str],
) -> list[str]:
    """Warnings about `predictions`, the model's own labels, which `scored_as` maps to `gold`'s."""
    if len(gold) < _FEWEST_EXAMPLES:
        return []
    if len(set(predictions)) == 1 and set(gold) != {scored_as[predictions[0]]}:
        return [
            f"the predictions are constant: {predictions[0]!r} for all {len(gold):,} pairs. The "
            "model may be untrained, or its training may have diverged."
        ]
    if len(classes) > _MOST_CLASSES_TO_PERMUTE:
        return []

    counts = Counter(zip(gold, predictions, strict=True))

    def accuracy(order: Sequence[str]) -> float:
        renamed = zip(classes, order, strict=True)
        return sum(counts[scored_as[new], old] for old, new in renamed) / len(gold)

    order = max(itertools.permutations(classes), key=accuracy)
    actual, best = accuracy(classes), accuracy(order)
    majority = max(Counter(gold).values()) / len(gold)
    # A difference of two accuracies on n pairs has a standard error of at most 1 / sqrt(n). The
    # other order must also beat always giving the commonest label, as a biased model would not.
    if best - actual < max(0.15, 2.5 / math.sqrt(len(gold))) or best - majority < 0.1:
        return []
    return [
        f"another label order would score far better: {best:.1%} instead of {actual:.1%}, if the "
        f"model's outputs {', '.join(classes)} meant {', '.join(order)}. Check --label_names and "
        "the model's own label names."
    ]
