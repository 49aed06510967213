"""One adapter over keras-nlp's backbones, with a place for the gate."""

from dataclasses import dataclass
from typing import Any

import keras
import keras_nlp

from tfnli.encoders.config import BackboneConfig
from tfnli.encoders.transformer_stack import TransformerStack
from tfnli.layers.masks import Tensor
from tfnli.text.vocabulary import Vocabulary

FAMILIES = {
    "bert": keras_nlp.models.BertBackbone,
    "roberta": keras_nlp.models.RobertaBackbone,
    "distilbert": keras_nlp.models.DistilBertBackbone,
}
_ACTIVATED = ("transformer_layer_", "feedforward_intermediate_dense")


class Backbone:
    """A keras-nlp backbone taken apart, since the whole of one takes no embeddings as input.

    `embed` and `encode` connect its sublayers to symbolic tensors; the gate goes between them.
    """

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
        self.position_embedding = getattr(self.model, "embeddings", self.model).position_embedding
        self.segment_embedding = getattr(self.model, "segment_embedding", None)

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
        return [w for w in self.model.weights if not w.path.startswith("pooled_dense/")]

    def embed(self, token_ids: Tensor) -> Tensor:
        """Static embeddings, before positions are added: `(batch, pieces, hidden_dim)`."""
        return self.model.token_embedding(token_ids)

    def encode(
        self, embeddings: Tensor, inputs: dict[str, Tensor], *, first_only: bool = False
    ) -> Tensor:
        """The last layer's states, `(batch, pieces, hidden_dim)`, or only the first piece's."""
        states = embeddings + self.position_embedding(embeddings)
        if self.segment_embedding is not None:
            states += self.segment_embedding(inputs["segment_ids"])
        states = self.model.embeddings_layer_norm(states)
        stack = TransformerStack(
            self.model.transformer_layers,
            first_only=first_only,
            dropout=self.model.embeddings_dropout.rate,
            dtype=self.model.dtype_policy,
            name="transformer",
        )
        return stack(states, inputs["padding_mask"])


@dataclass(frozen=True)
class Encoder:
    """A backbone with its vocabulary."""

    backbone: Backbone
    vocabulary: Vocabulary
