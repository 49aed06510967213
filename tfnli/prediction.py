"""A model's answer for one pair."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Prediction:
    """The top label, every label's probability, and whether the pair had to be shortened."""

    label: str
    probabilities: dict[str, float]
    truncated: bool

    def to_dict(self) -> dict[str, Any]:
        """The fields that `tfnli predict` adds to a row."""
        return {
            "prediction": self.label,
            "probabilities": dict(self.probabilities),
            "truncated": self.truncated,
        }
