"""Put a DeBERTa-v3 checkpoint into keras-nlp's backbone, which has no converter for it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import keras_nlp
import numpy as np

from tfnli.encoders.transformer_stack import projections
from tfnli.errors import UserError

# What sets version 3 apart from the other checkpoints of model_type "deberta-v2".
_REQUIRED = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
}
_PROJECTIONS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "output": "attention.output.dense",
    "inner": "intermediate.dense",
    "outer": "output.dense",
}


def convert(config: dict[str, Any], tensors: Mapping[str, np.ndarray], path: Path) -> keras.Model:
    """The backbone that `config`, read from `path`, and the checkpoint's `tensors` describe."""
    _check(config, path)
    model = keras_nlp.models.DebertaV3Backbone(
        vocabulary_size=config["vocab_size"],
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        hidden_dim=config["hidden_size"],
        intermediate_dim=config["intermediate_size"],
        dropout=config.get("hidden_dropout_prob", 0.1),
        max_sequence_length=config["max_position_embeddings"],
        bucket_size=config["position_buckets"],
    )
    tensors = {name.removeprefix("deberta."): array for name, array in tensors.items()}

    def fill(layer: keras.layers.Layer, name: str) -> None:
        parts = tensors[f"{name}.weight"].T, tensors[f"{name}.bias"]
        for weight, array in zip(layer.weights, parts, strict=True):
            weight.assign(array.astype(np.float32).reshape(weight.shape))

    model.token_embedding.embeddings.assign(tensors["embeddings.word_embeddings.weight"])
    fill(model.embeddings_layer_norm, "embeddings.LayerNorm")
    model.relative_embeddings.rel_embeddings.assign(tensors["encoder.rel_embeddings.weight"])
    fill(model.relative_embeddings.layer_norm, "encoder.LayerNorm")
    for index, block in enumerate(model.transformer_layers):
        prefix = f"encoder.layer.{index}"
        for part, layer in projections(block).items():
            fill(layer, f"{prefix}.{_PROJECTIONS[part]}")
        fill(block._self_attention_layer_norm, f"{prefix}.attention.output.LayerNorm")
        fill(block._feedforward_layer_norm, f"{prefix}.output.LayerNorm")
    return model


def _check(config: dict[str, Any], path: Path) -> None:
    kinds = config.get("pos_att_type") or []
    faults = [name for name, value in _REQUIRED.items() if config.get(name) != value]
    faults += [name for name in ("type_vocab_size", "conv_kernel_size") if config.get(name)]
    if set(kinds.split("|") if isinstance(kinds, str) else kinds) != {"c2p", "p2c"}:
        faults.append("pos_att_type")
    if config.get("max_relative_positions", -1) not in (-1, config.get("max_position_embeddings")):
        faults.append("max_relative_positions")
    if config.get("pooler_hidden_act", "gelu") != "gelu":
        faults.append("pooler_hidden_act")
    if faults:
        raise UserError(
            f"{path}: {faults[0]}={config.get(faults[0])!r} is not supported. "
            "Of the DeBERTa checkpoints, use those of version 3."
        )
