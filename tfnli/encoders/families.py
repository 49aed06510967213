"""The families of transformers, and how a Hugging Face checkpoint describes each.

Importable without TensorFlow, so that a checkpoint is refused before its weights are fetched.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfnli.encoders.config import BackboneConfig
from tfnli.errors import UserError
from tfnli.storage import read_json

_ACTIVATIONS = ("gelu", "relu", "silu")
# What sets version 3 apart from the other checkpoints of model_type "deberta-v2".
_VERSION_3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
}


@dataclass(frozen=True)
class Family:
    """What one `model_type` is in keras-nlp."""

    backbone: str  # the class in `keras_nlp.models`
    settings: Mapping[str, str]  # each of its arguments, and that value's key in config.json
    # The parts of a Keras weight's path, and their names in the checkpoint. "#" is a number.
    layers: Mapping[str, str]
    head: tuple[str, str, str]  # the classifier: a dense layer, its activation, and the logits
    unused_positions: int = 0  # rows at the start of the position table that no piece gets
    # Options that the backbone has only at transformers' default, which is given here.
    fixed: Mapping[str, Any] = field(default_factory=dict)


_SETTINGS = {
    "vocabulary_size": "vocab_size",
    "num_layers": "num_hidden_layers",
    "num_heads": "num_attention_heads",
    "hidden_dim": "hidden_size",
    "intermediate_dim": "intermediate_size",
    "dropout": "hidden_dropout_prob",
    "max_sequence_length": "max_position_embeddings",
}
_DEFAULTS = {"hidden_dropout_prob": 0.1, "dropout": 0.1}
_LAYERS = {
    "token_embedding": "embeddings.word_embeddings",
    "position_embedding": "embeddings.position_embeddings",
    "segment_embedding": "embeddings.token_type_embeddings",
    "embeddings_layer_norm": "embeddings.LayerNorm",
    "transformer_layer_#": "encoder.layer.#",
    **{part: f"attention.self.{part}" for part in ("query", "key", "value")},
    "attention_output": "attention.output.dense",
    "self_attention_layer_norm": "attention.output.LayerNorm",
    "feedforward_intermediate_dense": "intermediate.dense",
    "feedforward_output_dense": "output.dense",
    "feedforward_layer_norm": "output.LayerNorm",
}
_BERT = Family(
    "BertBackbone",
    _SETTINGS,
    _LAYERS,
    ("bert.pooler.dense", "tanh", "classifier"),
    fixed={"is_decoder": False, "type_vocab_size": 2},
)
_ROBERTA = Family(
    "RobertaBackbone",
    _SETTINGS,
    _LAYERS,
    ("classifier.dense", "tanh", "classifier.out_proj"),
    unused_positions=2,
    fixed={"is_decoder": False, "pad_token_id": 1},
)
_DISTILBERT = Family(
    "DistilBertBackbone",
    _SETTINGS
    | {"num_layers": "n_layers", "num_heads": "n_heads", "dropout": "dropout"}
    | {"hidden_dim": "dim", "intermediate_dim": "hidden_dim"},
    _LAYERS
    | {
        "transformer_layer_#": "transformer.layer.#",
        **{part: f"attention.{part[0]}_lin" for part in ("query", "key", "value")},
        "attention_output": "attention.out_lin",
        "self_attention_layer_norm": "sa_layer_norm",
        "feedforward_intermediate_dense": "ffn.lin1",
        "feedforward_output_dense": "ffn.lin2",
        "feedforward_layer_norm": "output_layer_norm",
    },
    ("pre_classifier", "relu", "classifier"),
)
_DEBERTA = Family(
    "DebertaV3Backbone",
    _SETTINGS | {"bucket_size": "position_buckets"},
    _LAYERS
    | {
        "disentangled_attention_encoder_layer_#": "encoder.layer.#",
        **{part: f"attention.self.{part}_proj" for part in ("query", "key", "value")},
        "rel_embedding": "encoder",
        "rel_embeddings_layer_norm": "LayerNorm",
    },
    ("pooler.dense", "gelu", "classifier"),
    fixed={"type_vocab_size": 0, "conv_kernel_size": 0, "pooler_hidden_act": "gelu"},
)
_BART = Family(
    "BartBackbone",
    _SETTINGS
    | {"num_layers": "encoder_layers", "num_heads": "encoder_attention_heads", "dropout": "dropout"}
    | {"hidden_dim": "d_model", "intermediate_dim": "encoder_ffn_dim"},
    {
        "token_embedding": "shared",
        "encoder_position_embedding": "encoder.embed_positions",
        "decoder_position_embedding": "decoder.embed_positions",
        "encoder_embeddings_layer_norm": "encoder.layernorm_embedding",
        "decoder_embeddings_layer_norm": "decoder.layernorm_embedding",
        "transformer_encoder_layer_#": "encoder.layers.#",
        "transformer_decoder_layer_#": "decoder.layers.#",
        "self_attention_layer": "self_attn",
        "self_attention": "self_attn",
        "cross_attention": "encoder_attn",
        **{part: f"{part[0]}_proj" for part in ("query", "key", "value")},
        "attention_output": "out_proj",
        "self_attention_layer_norm": "self_attn_layer_norm",
        "cross_attention_layer_norm": "encoder_attn_layer_norm",
        "feedforward_intermediate_dense": "fc1",
        "feedforward_output_dense": "fc2",
        "feedforward_layer_norm": "final_layer_norm",
    },
    ("classification_head.dense", "tanh", "classification_head.out_proj"),
    fixed={"scale_embedding": False, "decoder_start_token_id": 2, "eos_token_id": 2},
)

FAMILIES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "distilbert": _DISTILBERT,
    "deberta-v2": _DEBERTA,  # Hugging Face's model_type for version 3
    "xlm-roberta": replace(_ROBERTA, backbone="XLMRobertaBackbone"),
    "bart": _BART,
}


def read_config(folder: Path) -> BackboneConfig:
    """The backbone that the config.json in `folder` describes, if keras-nlp's can be that."""
    return backbone_config(read_json(folder / "config.json"), folder / "config.json")


def backbone_config(config: dict[str, Any], place: str | Path) -> BackboneConfig:
    """`read_config` for what was read from `place`."""
    name = config.get("model_type")
    if not isinstance(name, str) or name not in FAMILIES:
        raise UserError(
            f"{place}: model_type {name!r} is not supported. "
            f"Use a checkpoint of one of these: {', '.join(FAMILIES)}."
        )
    family = FAMILIES[name]
    keys = ("hidden_act", "activation", "activation_function")
    activation = next((config[key] for key in keys if key in config), "gelu")
    positions = config.get("position_embedding_type", "absolute")
    if activation not in _ACTIVATIONS or positions != "absolute":
        raise UserError(
            f"{place}: {activation} with {positions} positions is not supported. "
            f"Use a checkpoint with absolute positions and one of {', '.join(_ACTIVATIONS)}."
        )
    for key, (value, needed) in _demands(name, config).items():
        if value != needed:
            advice = "Use one of version 3." if family is _DEBERTA else "Use another checkpoint."
            raise UserError(
                f"{place}: {key}={config.get(key)!r} is not supported, since keras-nlp's "
                f"{family.backbone} needs {needed!r} there. {advice}"
            )
    given: dict[str, Any] = _DEFAULTS | config
    settings: dict[str, Any] = {ours: given.get(key) for ours, key in family.settings.items()}
    for ours, key in family.settings.items():
        if not isinstance(settings[ours], float | int if ours == "dropout" else int):
            raise UserError(
                f"{place} gives no number for {key}. Save it with transformers' save_pretrained."
            )
    settings["max_sequence_length"] -= family.unused_positions
    return BackboneConfig(name, settings, activation, config.get("layer_norm_eps"))


def _demands(name: str, config: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """For each option that the family's backbone cannot vary: its value, and the one needed."""
    demands = {key: (config.get(key, only), only) for key, only in FAMILIES[name].fixed.items()}
    if name == "bart":
        for size in ("layers", "attention_heads", "ffn_dim"):
            demands[f"decoder_{size}"] = (
                config.get(f"decoder_{size}"),
                config.get(f"encoder_{size}"),
            )
    if name == "deberta-v2":
        demands |= {key: (config.get(key), needed) for key, needed in _VERSION_3.items()}
        kinds = config.get("pos_att_type") or []
        kinds = kinds.split("|") if isinstance(kinds, str) else kinds
        demands["pos_att_type"] = sorted(kinds), ["c2p", "p2c"]
        if (farthest := config.get("max_relative_positions", -1)) != -1:
            demands["max_relative_positions"] = farthest, config.get("max_position_embeddings")
    return demands
