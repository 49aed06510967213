"""Fit the two numbers that make `support` a probability, on answers that training has not seen."""

from collections.abc import Sequence

import numpy as np

UNCALIBRATED = (1.0, 0.0)

_CERTAIN = 1e-7
# How firmly the present calibration is held, in answers. A handful must not overturn it.
_PRIOR_ANSWERS = 5.0


def fit_calibration(
    supports: Sequence[float],
    supported: Sequence[bool],
    present: Sequence[float] = UNCALIBRATED,
    kept: Sequence[tuple[float, float]] = (),
) -> tuple[float, float]:
    """The `calibration` of a `WordClassifier` that gave these `supports` with `present`.

    True and false answers count equally, however many there are of each, so that 0.5 is the
    threshold with the best balanced accuracy. Answers of one kind alone change nothing.

    Args:
        kept: for further answers, the support that each has now, and the one that it should keep.
    """
    from scipy import optimize, special

    is_false = ~np.array(supported, bool)
    weights = np.zeros(len(is_false))
    if is_false.any() and not is_false.all():
        weights = 0.5 / np.where(is_false, is_false.mean(), 1 - is_false.mean())
    weights = np.append(weights, np.ones(len(kept)))
    targets = np.append(is_false, [1 - earlier for _, earlier in kept])
    given = np.append(supports, [now for now, _ in kept])
    logits = -special.logit(np.clip(given, _CERTAIN, 1 - _CERTAIN))  # of the worst word

    def loss(change: np.ndarray) -> float:
        fitted = np.exp(change[0]) * logits + change[1]
        errors = np.logaddexp(0, fitted) - targets * fitted
        return weights @ errors + _PRIOR_ANSWERS / 2 * change @ change

    log_scale, shift = optimize.minimize(loss, np.zeros(2)).x
    scale = np.exp(log_scale)
    return float(scale * present[0]), float(scale * present[1] + shift)
