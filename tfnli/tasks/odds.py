"""Entailment on a scale that still tells 0.999 from 0.9999."""

from tfnli.prediction import Prediction

_TINY = 1e-12  # a float32 probability can be exactly 0


def entailment_odds(prediction: Prediction, *, ignoring: str = "") -> float:
    """The probability of entailment over that of the other labels, less one to ignore."""
    probabilities = prediction.probabilities
    against = sum(p for label, p in probabilities.items() if label not in ("entailment", ignoring))
    return (probabilities["entailment"] + _TINY) / (against + _TINY)
