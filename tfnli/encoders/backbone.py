"""One adapter over keras-nlp's backbones, with a place for the gate."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import keras
import keras_nlp

from tfnli.encoders.config import BackboneConfig
from tfnli.encoders.elmo import Elmo
from tfnli.encoders.low_rank_adapter import LowRankAdapter
from tfnli.encoders.transformer_stack import TransformerStack, projections
from tfnli.encoders.word_backbone import WordBackbone
from tfnli.encoders.word_vectors import WordVectors
from tfnli.layers.masks import Tensor
from tfnli.text.vocabulary import Vocabulary

FAMILIES = {
    "bert": keras_nlp.models.BertBackbone,
    "roberta": keras_nlp.models.RobertaBackbone,
    "distilbert": keras_nlp.models.DistilBertBackbone,
    "deberta-v2": keras_nlp.models.DebertaV3Backbone,  # Hugging Face's model_type for version 3
}
_ACTIVATED = ("transformer_layer_", "disentangled_attention_", "feedforward_intermediate_dense")


class Backbone:
    """A keras-nlp backbone taken apart, since the whole of one takes no embeddings as input.

    `embed` and `encode` connect its sublayers to symbolic tensors; the gate goes between them.
    """

    reads = "token_ids"  # the feature that `embed` takes

    def __init__(self, config: BackboneConfig, model: keras.Model | None = None) -> None:
        self.config = config
        self.model = FAMILIES[config.family](**config.settings) if model is None else model
        # keras-nlp fixes both of these for each family, where a checkpoint names its own.
        for layer in self.model._flatten_layers():
            if config.activation and layer.name.startswith(_ACTIVATED):
                layer.activation = keras.activations.get(config.activation)
            for attribute in ("epsilon", "layer_norm_epsilon"):
                if config.epsilon and hasattr(layer, attribute):
                    setattr(layer, attribute, config.epsilon)
        embeddings = getattr(self.model, "embeddings", self.model)
        self.position_embedding = getattr(embeddings, "position_embedding", None)
        self.segment_embedding = getattr(self.model, "segment_embedding", None)
        self.model.trainable = not config.lora_rank
        self.adapters: dict[str, LowRankAdapter] = {}
        for name, kernel in self._kernels().items() if config.lora_rank else ():
            width = kernel.shape[0] if not name.endswith("output") else config.hidden_dim
            self.adapters[name] = LowRankAdapter(
                width, math.prod(kernel.shape) // width, config.lora_rank, name=f"adapter_{name}"
            )

    @classmethod
    def around(cls, model: keras.Model, **overrides: Any) -> "Backbone":
        """Adapt a backbone that keras-nlp has loaded."""
        family = next(name for name, family in FAMILIES.items() if isinstance(model, family))
        settings = model.get_config()
        for key in ("name", "trainable", "dtype"):
            settings.pop(key, None)
        return cls(BackboneConfig(family, settings, **overrides), model)

    @property
    def weights(self) -> list[keras.Variable]:
        """The weights that `embed` and `encode` use; BERT's pooler is not among them."""
        own = [w for w in self.model.weights if not w.path.startswith("pooled_dense/")]
        return own + [weight for adapter in self.adapters.values() for weight in adapter.weights]

    def with_lora(self, rank: int) -> "Backbone":
        """Take over these weights, with any adapters merged in, and add new adapters of `rank`."""
        kernels = self._kernels()
        while self.adapters:
            name, adapter = self.adapters.popitem()
            adapter.merge_into(kernels[name])
        return Backbone(dataclasses.replace(self.config, lora_rank=rank), self.model)

    def switch_dropout_off(self, network: keras.Model) -> None:
        """Train this backbone, as a part of `network`, without its dropout."""
        for layer in network.get_layer("transformer")._flatten_layers():
            if isinstance(layer, keras.layers.Dropout):
                layer.rate = 0.0

    def _kernels(self) -> dict[str, keras.Variable]:
        return {
            f"{index}_{part}": layer.kernel
            for index, block in enumerate(self.model.transformer_layers)
            for part, layer in projections(block).items()
        }

    def embed(self, token_ids: Tensor) -> Tensor:
        """Static embeddings, before positions are added: `(batch, pieces, hidden_dim)`."""
        embeddings = self.model.token_embedding(token_ids)
        if self.position_embedding is None:
            # DeBERTa adds nothing before its norm, which would undo a gate below it.
            return self.model.embeddings_layer_norm(embeddings)
        return embeddings

    def encode(
        self, embeddings: Tensor, inputs: dict[str, Tensor], *, first_only: bool = False
    ) -> Tensor:
        """The last layer's states, `(batch, pieces, hidden_dim)`, or only the first piece's."""
        states = embeddings
        if self.position_embedding is not None:
            states += self.position_embedding(embeddings)
            if self.segment_embedding is not None:
                states += self.segment_embedding(inputs["segment_ids"])
            states = self.model.embeddings_layer_norm(states)
        stack = TransformerStack(
            self.model.transformer_layers,
            relative_embeddings=getattr(self.model, "relative_embeddings", None),
            adapters=self.adapters,
            first_only=first_only,
            dropout=self.model.embeddings_dropout.rate,
            dtype=self.model.dtype_policy,
            name="transformer",
        )
        return stack(states, inputs["padding_mask"])


@dataclass(frozen=True)
class Encoder:
    """A backbone with its vocabulary."""

    backbone: Backbone | WordBackbone
    vocabulary: Vocabulary


def build_backbone(config: BackboneConfig) -> Backbone | WordBackbone:
    """A backbone of any family, whose weights are still to be read."""
    if config.is_transformer:
        return Backbone(config)
    return Elmo(config) if config.family == "elmo" else WordVectors(config)
