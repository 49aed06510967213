"""A model's answer for one pair."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prediction:
    """The top label, every label's probability, and whether the pair had to be shortened."""

    label: str
    probabilities: dict[str, float]
    truncated: bool
