"""The general way to run a transformer: the keras-nlp backbone's own graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfnli.encoders.low_rank_adapter import LowRankAdapter, adaptable_kernels
from tfnli.layers.masks import Shape


def above_embeddings(backbone: keras.Model) -> keras.Model:
    """`backbone` from its normalised embeddings on, since the whole of it takes only ids.

    It takes the states and then the masks, and gives a list of states. BART has two of each.
    """
    sides = ["encoder_", "decoder_"] if "decoder_token_ids" in backbone.input else [""]
    states = [backbone.get_layer(f"{side}embeddings_dropout").input for side in sides]
    masks = [backbone.input[f"{side}padding_mask"] for side in sides]
    outputs = backbone.output
    if isinstance(outputs, dict):
        outputs = [outputs[f"{side}sequence_output"] for side in sides]
    return keras.Model([*states, *masks], outputs, name="above_embeddings")


@keras.saving.register_keras_serializable(package="tfnli")
class BackboneCall(keras.layers.Layer):
    """Calls a backbone, using nothing of keras-nlp that is private.

    BART's classifier reads its decoder's last state. That state is returned in the place of the
    encoder's first, where the other families have what their classifiers read.

    Args:
        model: what `above_embeddings` gave.
        adapters: changes to the model's kernels, keyed as by `adaptable_kernels`.
        first_only: return only the first piece's state.

    Call arguments:
        states: a list of `(batch, pieces, dim)`: the encoder's, and BART's decoder's.
        padding_mask: `(batch, pieces)`, 1 at real pieces, which come first.
    """

    def __init__(
        self,
        model: keras.Model,
        *,
        adapters: Mapping[str, LowRankAdapter] | None = None,
        first_only: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.model, self.adapters, self.first_only = model, dict(adapters or {}), first_only
        self.built = True

    def call(
        self, states: Sequence[tf.Tensor], padding_mask: tf.Tensor, training: bool | None = None
    ) -> tf.Tensor:
        inputs = [*states, *[padding_mask] * len(states)]
        run = self._call_adapted if self.adapters else self.model
        encoded, *decoded = keras.tree.flatten(run(inputs, training=training))
        if decoded:
            encoded = tf.concat([_last(decoded[0], padding_mask), encoded[:, 1:]], axis=1)
        return encoded[:, :1] if self.first_only else encoded

    def _call_adapted(self, inputs: list[tf.Tensor], training: bool | None) -> Any:
        """Run the model with `W + A B` for each kernel `W`."""
        kernels = adaptable_kernels(self.model)
        adapted = [
            (kernels[n], adapter.added_to(kernels[n])) for n, adapter in self.adapters.items()
        ]
        with keras.StatelessScope(adapted) as scope:
            outputs = self.model(inputs, training=training)
        weights = set(map(id, self.model.weights))
        for seed in (variable for variable in self.model.variables if id(variable) not in weights):
            if (advanced := scope.get_current_value(seed)) is not None:
                seed.assign(advanced)  # or every step would drop the same units
        return outputs

    def compute_output_shape(self, states_shape: Sequence[Shape]) -> Shape:
        batch, pieces, dim = states_shape[0]
        return batch, 1 if self.first_only else pieces, dim

    def get_config(self) -> dict[str, Any]:
        parts = {"model": self.model, "adapters": dict(self.adapters)}
        parts = keras.saving.serialize_keras_object(parts)
        return {**super().get_config(), **parts, "first_only": self.first_only}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "BackboneCall":
        parts = {name: config[name] for name in ("model", "adapters")}
        layer = cls(**(config | keras.saving.deserialize_keras_object(parts)))
        # DeBERTa's relative embeddings make their norm only when they are called.
        layer.model([tf.ones([1, 1, *x.shape[2:]], x.dtype) for x in layer.model.inputs])
        return layer


@keras.saving.register_keras_serializable(package="tfnli")
class ShiftRight(keras.layers.Layer):
    """What BART's decoder reads: the pair's closing marker, and then the pair."""

    def call(self, embeddings: tf.Tensor, padding_mask: tf.Tensor) -> tf.Tensor:
        return tf.concat([_last(embeddings, padding_mask), embeddings[:, :-1]], axis=1)

    def compute_output_shape(self, embeddings_shape: Shape) -> Shape:
        return embeddings_shape


def _last(states: tf.Tensor, padding_mask: tf.Tensor) -> tf.Tensor:
    """The state of each row's last real piece: `(batch, 1, dim)`."""
    places = tf.reduce_sum(padding_mask, axis=1, keepdims=True) - 1
    return tf.gather(states, tf.maximum(places, 0), batch_dims=1)
