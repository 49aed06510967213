"""A network together with the path that turns text into its inputs."""

import functools
from collections.abc import Mapping
from pathlib import Path

import keras
import tensorflow as tf

from tfnli.encoders.backbone import Encoder
from tfnli.models.composition import Composition
from tfnli.models.config import ModelConfig
from tfnli.text.graph_parser import SHIPPED_WEIGHTS, GraphParser
from tfnli.text.parses import Parser
from tfnli.text.preprocessor import Preprocessor, pad
from tfnli.text.spacy_parser import SpacyParser

TEXTS = tf.TensorSpec([None], tf.string)
_SHOWN = ("words", "sentence_ids", "word_ids", "overlaps", "heads", "relations")


class Model:
    """An NLI model in memory. `network` is its Keras functional model.

    Probabilities come from the logits divided by `temperature`.
    """

    def __init__(
        self, config: ModelConfig, encoder: Encoder, parser_file: Path = SHIPPED_WEIGHTS
    ) -> None:
        self.config, self.encoder, self.parser_file = config, encoder, parser_file
        self.composition = Composition(config, encoder)
        self.network = self.composition.whole()
        self.temperature = 1.0

    # Both are made on first use, so that they stay outside a distribution strategy's scope.
    @functools.cached_property
    def parser(self) -> Parser | None:
        """The parser, if the model reads parses."""
        if self.config.parser is None:
            return None
        if self.config.parser == GraphParser.name:
            return GraphParser(self.parser_file)
        return SpacyParser(self.config.parser.removeprefix("spacy:"))

    @functools.cached_property
    def preprocessor(self) -> Preprocessor:
        """The path from strings to the network's inputs."""
        return Preprocessor(
            self.encoder.vocabulary,
            self.config.max_length,
            self.parser,
            parser_states=self.config.architecture.parser_states,
        )

    @functools.cached_property
    def preprocess(self) -> tf.types.experimental.Callable:
        """The preprocessor as a `tf.function`."""
        return tf.function(self.preprocessor.__call__, [TEXTS, TEXTS], autograph=False)

    def answer_function(
        self, preprocessor: Preprocessor | None = None
    ) -> tf.types.experimental.Callable:
        """The serving signature as a `tf.function`: prediction and export both run this."""
        preprocess = preprocessor or self.preprocessor
        labels = list(self.config.labels)

        @tf.function(input_signature=[TEXTS, TEXTS], autograph=False)
        def answer(premise: tf.Tensor, hypothesis: tf.Tensor) -> dict[str, tf.Tensor]:
            features, truncated = preprocess(premise, hypothesis)
            logits = call(self.network, pad(features))
            return {
                "label": tf.gather(labels, tf.argmax(logits, axis=-1)),
                "probabilities": tf.nn.softmax(logits / self.temperature),
                "classes": tf.tile([labels], [tf.size(premise), 1]),
                "truncated": truncated,
            }

        return answer

    @functools.cached_property
    def _reader(self) -> GraphParser:
        return (
            self.parser if isinstance(self.parser, GraphParser) else GraphParser(self.parser_file)
        )

    @property
    def reading_weights(self) -> list[keras.Variable]:
        """What `reading_function` reads besides the network's weights: the in-graph parser's."""
        return self._reader.network.weights

    def reading_function(self) -> tf.types.experimental.Callable:
        """A `tf.function` that shows how pairs are read, as padded `(batch, words)` tensors.

        They are `words`, `sentence_ids`, `word_ids`, `overlaps`, `heads`, `relations` and, for a
        model with a gate, `alpha`. The parses are always the in-graph parser's.
        """
        preprocess = self.preprocessor.with_parser(self._reader)
        gate = self.composition.gate() if "superficial_gate" in self.composition.layers else None

        @tf.function(input_signature=[TEXTS, TEXTS], autograph=False)
        def read(premise: tf.Tensor, hypothesis: tf.Tensor) -> dict[str, tf.Tensor]:
            features = pad(preprocess(premise, hypothesis, with_strings=True)[0])
            shown = {name: features[name] for name in _SHOWN}
            if gate is not None:
                shown["alpha"] = tf.cast(call(gate, features), tf.float32)
            return shown

        return read


def call(
    network: keras.Model, features: Mapping[str, tf.Tensor], *, training: bool = False
) -> tf.Tensor:
    """Run `network` on those of `features` that it takes."""
    return network({name: features[name] for name in network.input}, training=training)
