"""Put a Hugging Face checkpoint's tensors into keras-nlp's backbone.

keras-nlp's own converters have no DeBERTa, leave out RoBERTa's segment vector, and refuse an
encoder that was saved without its head.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfnli.encoders.backbone import blank_model, used_weights
from tfnli.encoders.families import FAMILIES, Family, backbone_config

_SEGMENTS = "embeddings.token_type_embeddings.weight"
_LEAVES = {"bias": "bias", "beta": "bias", "rel_embedding": "rel_embeddings.weight"}


def convert(config: dict[str, Any], tensors: Mapping[str, np.ndarray], path: Path) -> keras.Model:
    """The backbone that `config`, read from `path`, and the checkpoint's `tensors` describe."""
    described = backbone_config(config, path)
    family, model = FAMILIES[described.family], blank_model(described)
    tensors = {_plain(name): tensors[name] for name in sorted(tensors)}
    for weight in used_weights(model):
        name = _name_in_checkpoint(weight.path, family)
        array = tensors[name].astype(np.float32, copy=False)
        if weight.name == "kernel":
            array = array.T.reshape(weight.shape)
        elif weight.name == "bias":
            array = array.reshape(weight.shape)
        elif name.endswith("embed_positions.weight"):
            array = array[2:]  # BART's table has two more rows than its config says
        elif "position_embeddings" in name and family.unused_positions:
            # RoBERTa adds its one segment vector everywhere.
            array = array[family.unused_positions :] + tensors[_SEGMENTS][0].astype(np.float32)
        weight.assign(array)
    return model


def _plain(name: str) -> str:
    """A tensor's name, whichever class and version of transformers saved it."""
    name = re.sub(r"^(bert|roberta|distilbert|deberta|model)\.", "", name)
    name = re.sub(r"^(en|de)coder\.embed_tokens", "shared", name)
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")


def _name_in_checkpoint(path: str, family: Family) -> str:
    *layers, leaf = path.split("/")
    parts = []
    for layer in layers:
        stem = layer.rstrip("0123456789")
        if part := family.layers.get(layer if stem == layer else f"{stem}#"):
            parts.append(part.replace("#", layer.removeprefix(stem)))
    return ".".join([*parts, _LEAVES.get(leaf, "weight")])
