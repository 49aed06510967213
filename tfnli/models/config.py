"""The choices that make a model. Importable without TensorFlow."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from tfnli.encoders.config import BackboneConfig
from tfnli.errors import UserError
from tfnli.options import Options, option


@dataclass(frozen=True)
class Architecture(Options):
    """What stands around the encoder. Each field is a flag of `tfnli train`."""

    gate: bool = option(False, "scale each word's embedding by α (SuperficialGate)")
    gate_bias: float = option(0.0, "the gate's starting bias; 3 keeps 95% of each word at first")
    graph_dim: int = option(
        0, "project words to this width first; 0 keeps the encoder's", minimum=0
    )
    correspondence_layers: int = option(0, "rounds of CorrespondenceGCN; 0 for none", minimum=0)
    syntax_layers: int = option(0, "rounds of SyntaxGCN; 0 for none", minimum=0)
    syntax_links: str = option(
        "co_attention",
        "what joins the two trees; same_word compares lemmas",
        choices=("co_attention", "same_word", "none"),
    )
    edge_form: str = option(
        "sigmoid", "the weight of a co-attention link", choices=("sigmoid", "softmax")
    )
    relation_labels: bool = option(False, "SyntaxGCN's arcs carry their relations")
    arc_agreement: bool = option(
        False, "SyntaxGCN is told whether a word has the same arcs in both sentences"
    )
    pooling: str = option(
        "auto",
        "how states become logits; auto is co_attention above a graph, else cls",
        choices=("auto", "cls", "co_attention", "max"),
    )
    pooling_dim: int = option(512, "the width of co-attention pooling", minimum=1)
    classifier_dim: int = option(0, "a tanh layer in the pair classifier; 0 for none", minimum=0)
    absolute_difference: bool = option(False, "the pair classifier takes |a − b|, not a − b")
    dropout: float = option(0.1, "dropout above the encoder", minimum=0, below=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        has_graph = self.correspondence_layers or self.syntax_layers
        if self.pooling == "cls" and has_graph:
            raise UserError("--pooling=cls never reads the graphs. Use --pooling=co_attention.")
        if self.pooling == "auto":
            object.__setattr__(self, "pooling", "co_attention" if has_graph else "cls")

    @property
    def is_plain(self) -> bool:
        """Whether this is only a classifier on the first piece."""
        return self.pooling == "cls" and not self.gate


@dataclass(frozen=True)
class ModelConfig:
    """All that is needed to rebuild a model, besides its vocabulary and weights."""

    backbone: BackboneConfig
    architecture: Architecture
    labels: tuple[str, ...]
    max_length: int
    # The layers were added to a finished model: they start out changing nothing, and their logits
    # are added to those of its head.
    extends_head: bool = False
    head_activation: str = "tanh"
    parser: str | None = None  # "builtin" or "spacy:PIPELINE", for a model with SyntaxGCN

    def to_json(self) -> dict[str, Any]:
        """Plain data, for `from_json`."""
        return dataclasses.asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ModelConfig":
        """The inverse of `to_json`."""
        parts: dict[str, Any] = {
            "backbone": BackboneConfig(**data["backbone"]),
            "architecture": Architecture(**data["architecture"]),
            "labels": tuple(data["labels"]),
        }
        return cls(**(data | parts))
