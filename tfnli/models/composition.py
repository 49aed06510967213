"""Put a Keras functional model together from a `ModelConfig`."""

import keras

from tfnli import layers
from tfnli.encoders.backbone import Backbone
from tfnli.layers.masks import Tensor
from tfnli.models.config import ModelConfig
from tfnli.text.parses import RELATIONS

STATES = "states"  # the input that replaces the encoder when its states are cached


class _Inputs(dict[str, Tensor]):
    """Makes each input when it is first read, so that a model takes only what it uses."""

    def __missing__(self, name: str) -> Tensor:
        self[name] = keras.Input((None,), dtype="int32", name=name)
        return self[name]


class Composition:
    """A model's layers, and the functional models that share them.

    The inputs are the features of `tfnli.text.preprocessor.Preprocessor`. Layer names are part of
    the file format: weights are saved under them.
    """

    def __init__(self, config: ModelConfig, backbone: Backbone) -> None:
        self.config, self.backbone = config, backbone
        choices, num_classes = config.architecture, len(config.labels)
        self.layers: dict[str, keras.layers.Layer] = {}

        def add(layer_class: type, name: str, *arguments: object, **options: object) -> None:
            self.layers[name] = layer_class(*arguments, name=name, **options)

        if choices.gate or choices.correspondence_layers:
            add(
                layers.SuperficialGate,
                "superficial_gate",
                discard_words=choices.gate,
                start_open=config.extends_head,
                initial_bias=choices.gate_bias,
            )
        if choices.graph_dim and choices.pooling != "cls":
            add(keras.layers.Dense, "projection", choices.graph_dim)
        if choices.correspondence_layers:
            add(layers.CorrespondenceGCN, "correspondence_gcn", choices.correspondence_layers)
        if choices.syntax_layers:
            add(
                layers.SyntaxGCN,
                "syntax_gcn",
                choices.syntax_layers,
                choices.syntax_links,
                edge_form=choices.edge_form,
                num_relations=len(RELATIONS) if choices.relation_labels else 0,
                arc_agreement=choices.arc_agreement,
                dropout=choices.dropout,
            )
        if choices.pooling == "cls" or config.extends_head:
            hidden_dim = config.backbone.hidden_dim
            add(keras.layers.Dense, "cls_hidden", hidden_dim, config.head_activation)
            add(keras.layers.Dropout, "cls_dropout", choices.dropout)
            add(keras.layers.Dense, "cls_logits", num_classes)
        if choices.pooling == "co_attention":
            add(layers.CoAttentionPooling, "pooling", choices.pooling_dim)
        elif choices.pooling == "max":
            add(layers.SentenceMaxPooling, "pooling")
        if choices.pooling != "cls":
            add(
                layers.PairClassifier,
                "classifier",
                num_classes,
                hidden_dim=choices.classifier_dim,
                absolute_difference=choices.absolute_difference,
                dropout=choices.dropout,
                start_at_zero=config.extends_head,
            )

    def whole(self) -> keras.Model:
        """From features to logits."""
        inputs = _Inputs()
        embeddings, alpha = self._embed(inputs)
        pieces = self.backbone.encode(embeddings, inputs, first_only="pooling" not in self.layers)
        logits = self._decide(pieces, alpha, inputs)
        return keras.Model(dict(inputs), logits, name="nli")

    def encoder(self) -> keras.Model:
        """From features to the backbone's states."""
        inputs = _Inputs()
        states = self.backbone.encode(self._embed(inputs)[0], inputs)
        return keras.Model(dict(inputs), states, name="encoder")

    def above_encoder(self) -> keras.Model:
        """From features and the states that `encoder` gave, to logits."""
        inputs = _Inputs()
        inputs[STATES] = keras.Input((None, self.config.backbone.hidden_dim), name=STATES)
        alpha = self._embed(inputs)[1] if "correspondence_gcn" in self.layers else None
        logits = self._decide(inputs[STATES], alpha, inputs)
        return keras.Model(dict(inputs), logits, name="above_encoder")

    def gate(self) -> keras.Model:
        """From features to α, for a model that has a `SuperficialGate`."""
        inputs = _Inputs()
        alpha = self._embed(inputs)[1]
        return keras.Model(dict(inputs), alpha, name="gate")

    def _embed(self, inputs: _Inputs) -> tuple[Tensor, Tensor | None]:
        embeddings = self.backbone.embed(inputs["token_ids"])
        if "superficial_gate" not in self.layers:
            return embeddings, None
        return self.layers["superficial_gate"](
            embeddings, inputs["overlaps"], inputs["word_ids"], inputs["piece_words"]
        )

    def _decide(self, pieces: Tensor, alpha: Tensor | None, inputs: _Inputs) -> Tensor:
        made, logits = self.layers, []
        if "cls_logits" in made:
            logits.append(made["cls_logits"](made["cls_dropout"](made["cls_hidden"](pieces[:, 0]))))
        if "pooling" in made:
            states = layers.WordStates(name="word_states")(pieces, inputs["word_pieces"])
            if "projection" in made:
                states = made["projection"](states)
            if "correspondence_gcn" in made:
                states = made["correspondence_gcn"](states, alpha, inputs["word_ids"])
            if "syntax_gcn" in made:
                states = self._read_syntax(states, inputs)
            logits.append(made["classifier"](*made["pooling"](states, inputs["sentence_ids"])))
        return keras.layers.Add(dtype="float32", name="logits")(logits)

    def _read_syntax(self, states: Tensor, inputs: _Inputs) -> Tensor:
        layer, optional = self.layers["syntax_gcn"], {}
        if layer.links == "same_word" or layer.arc_agreement:
            optional["word_ids"] = inputs["lemma_ids"]
        if layer.num_relations or layer.arc_agreement:
            optional["relation_ids"] = inputs["relation_ids"]
        return layer(states, inputs["heads"], inputs["sentence_ids"], **optional)
