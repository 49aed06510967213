"""How far an accuracy, a difference of two, and a model's own confidence can be trusted."""

import math
from collections import defaultdict
from collections.abc import Sequence

_Z = 1.959964  # 95%
_CALIBRATION_BINS = 15


def wilson_interval(accuracy: float, examples: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays sound near 0 and 1 and on few examples."""
    from scipy.stats import binomtest

    low, high = binomtest(round(accuracy * examples), examples).proportion_ci(method="wilson")
    return float(low), float(high)


def difference_interval(gained: int, lost: int, examples: int) -> tuple[float, float]:
    """The 95% interval of a change in accuracy on the same examples.

    It is the Wald interval for paired proportions, with half an example added to each of the four
    outcomes so that it does not collapse when the two models agree.
    """
    total = examples + 2
    middle = (gained - lost) / total
    half = _Z * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / total) / total
    return max(middle - half, -1.0), min(middle + half, 1.0)


def calibration_error(confidences: Sequence[float], correct: Sequence[int]) -> float | None:
    """The mean gap between confidence and accuracy, in 15 bins. None if a confidence is NaN."""
    gaps: defaultdict[int, float] = defaultdict(float)
    for confidence, right in zip(confidences, correct, strict=True):
        if math.isnan(confidence):
            return None
        gaps[min(int(confidence * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)] += confidence - right
    return sum(map(abs, gaps.values())) / len(correct)
