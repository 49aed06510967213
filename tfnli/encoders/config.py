"""What it takes to rebuild a backbone. Importable without TensorFlow."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class BackboneConfig:
    """A family, the arguments of its keras-nlp class, and where a checkpoint departs from it."""

    family: str
    settings: dict[str, Any]
    activation: str | None = None
    epsilon: float | None = None
    lora_rank: int = 0  # above 0, the weights are frozen and each dense layer has an adapter

    @property
    def hidden_dim(self) -> int:
        """The width of the states."""
        return self.settings["hidden_dim"]

    @property
    def max_length(self) -> int:
        """The most pieces that there are positions for."""
        return self.settings["max_sequence_length"]
