"""Entailment on a scale that still tells 0.999 from 0.9999."""

from collections.abc import Sequence

from tfnli.errors import UserError
from tfnli.prediction import Prediction

TINY = 1e-12  # a float32 probability can be exactly 0


def entailment_odds(prediction: Prediction, *, ignoring: str = "") -> float:
    """The probability of entailment over that of the other labels, less one to ignore."""
    probabilities = prediction.probabilities
    against = sum(p for label, p in probabilities.items() if label not in ("entailment", ignoring))
    return (probabilities["entailment"] + TINY) / (against + TINY)


def require_entailment(labels: Sequence[str], task: str) -> None:
    """Refuse a model with these labels, if they give no odds of entailment."""
    if "entailment" not in labels:
        raise UserError(
            f"{task} needs a model with an `entailment` label, and this one has "
            f"{', '.join(labels)}. Give an NLI model."
        )
