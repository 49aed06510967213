"""The classifier whose network tfnli has put together itself, from a `ModelConfig`."""

import json
from pathlib import Path
from typing import Any

import keras

from tfnli import layers
from tfnli.encoders.backbone import Encoder, build_backbone
from tfnli.models.classifier import NLIClassifier
from tfnli.models.composition import Composition
from tfnli.models.config import ModelConfig
from tfnli.models.pair_preprocessor import PairPreprocessor
from tfnli.runtime import precision
from tfnli.text.graph_parser import SHIPPED_WEIGHTS


@keras.saving.register_keras_serializable(package="tfnli")
class ComposedClassifier(NLIClassifier):
    """What presets, checkpoints and runs load into. It can take more layers, and be drawn.

    Its layers compute in the dtype policy under which it is made.
    """

    def __init__(
        self,
        config: ModelConfig,
        encoder: Encoder,
        parser_file: Path = SHIPPED_WEIGHTS,
        **options: Any,
    ) -> None:
        composition = Composition(config, encoder)
        preprocessor = PairPreprocessor(
            encoder.vocabulary,
            config.max_length,
            parser=config.parser,
            parser_file=parser_file,
            parser_states=config.architecture.parser_states,
        )
        super().__init__(composition.whole(), preprocessor, config.labels, **options)
        self.config, self.encoder, self.composition = config, encoder, composition
        self.compile()

    def gate(self) -> tuple[layers.SuperficialGate, keras.Model] | None:
        gate = self.composition.layers.get("superficial_gate")
        return None if gate is None else (gate, self.composition.gate())

    def _network_config(self) -> dict[str, Any]:
        return {"model": json.dumps(self.config.to_json()), "policy": self.composition.policy}

    @classmethod
    def _from_parts(cls, parts: dict[str, Any]) -> "ComposedClassifier":
        config = ModelConfig.from_json(json.loads(parts.pop("model")))
        vocabulary = parts.pop("preprocessor").vocabulary
        with precision(parts.pop("policy")):
            return cls(config, Encoder(build_backbone(config.backbone), vocabulary), **parts)
