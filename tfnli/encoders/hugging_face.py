"""Import a folder in Hugging Face's format: the backbone, and a finished checkpoint's head."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from tfnli.encoders import deberta
from tfnli.encoders.backbone import FAMILIES, Backbone, Encoder
from tfnli.encoders.hugging_face_vocabulary import read_vocabulary
from tfnli.errors import UserError
from tfnli.storage import read_json, write_json
from tfnli.weights import read_arrays, write_arrays

# Every family's head is a dense layer on the first piece, an activation, and the logits.
_HEADS = {
    "bert": ("bert.pooler.dense", "tanh", "classifier"),
    "roberta": ("classifier.dense", "tanh", "classifier.out_proj"),
    "distilbert": ("pre_classifier", "relu", "classifier"),
    "deberta-v2": ("pooler.dense", "gelu", "classifier"),
}
_ACTIVATIONS = ("gelu", "relu", "silu")
_SEGMENTS = "roberta.embeddings.token_type_embeddings.weight"


@dataclass(frozen=True)
class Head:
    """A checkpoint's classifier: kernel and bias of each of its two layers."""

    label_names: tuple[str, ...]
    activation: str
    hidden: list[np.ndarray]
    logits: list[np.ndarray]


def import_encoder(folder: Path) -> Encoder:
    """The backbone and vocabulary in `folder`."""
    config = _read_config(folder)
    activation = config.get("hidden_act", config.get("activation", "gelu"))
    positions = config.get("position_embedding_type", "absolute")
    if activation not in _ACTIVATIONS or positions != "absolute":
        raise UserError(
            f"{folder / 'config.json'}: {activation} with {positions} positions is not supported. "
            f"Use a checkpoint with absolute positions and one of {', '.join(_ACTIVATIONS)}."
        )
    vocabulary = read_vocabulary(folder, config["model_type"])
    try:
        if config["model_type"] == "deberta-v2":
            segments = {}
            model = deberta.convert(config, _read_tensors(folder, None), folder / "config.json")
        else:
            with _as_keras_nlp_expects(folder, config) as readable:
                segments = _read_tensors(readable, [_SEGMENTS])
                model = FAMILIES[config["model_type"]].from_preset(str(readable))
    except UserError:
        raise
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise UserError(
            f"{folder}: keras-nlp cannot load these weights with this config.json ({error}). "
            "Download the checkpoint again, or save it with transformers' save_pretrained."
        ) from None
    backbone = Backbone.around(model, activation=activation, epsilon=config.get("layer_norm_eps"))
    if segments and backbone.position_embedding is not None:
        # RoBERTa adds its one segment vector everywhere, and keras-nlp's converter leaves it out.
        table = backbone.position_embedding.position_embeddings
        table.assign(table.numpy() + segments[_SEGMENTS][0].astype(np.float32))
    return Encoder(backbone, vocabulary)


def import_head(folder: Path) -> Head | None:
    """The classifier in `folder`, or None if it holds only a backbone."""
    config = _read_config(folder)
    hidden, activation, logits = _HEADS[config["model_type"]]
    names = [f"{layer}.{part}" for layer in (hidden, logits) for part in ("weight", "bias")]
    tensors = _read_tensors(folder, names)
    if len(tensors) < len(names):
        return None
    arrays = [tensors[name].astype(np.float32).T for name in names]
    named = config.get("id2label") or {}
    labels = tuple(str(named.get(str(i), f"LABEL_{i}")) for i in range(len(arrays[-1])))
    return Head(labels, activation, arrays[:2], arrays[2:])


@contextlib.contextmanager
def _as_keras_nlp_expects(folder: Path, config: dict[str, Any]) -> Iterator[Path]:
    """`folder`, or a copy with what the converters demand and bare encoders may lack.

    That is BERT's pooler, which we never read from the backbone, or the others' name as a prefix.
    """
    family = config["model_type"]
    if family == "bert":
        probes = ["pooler.dense.bias", "bert.pooler.dense.bias"]
    else:
        probes = [f"{family}.embeddings.LayerNorm.bias"]
    if _read_tensors(folder, probes):
        yield folder
        return
    tensors = {
        f"{family}.{name.removeprefix(f'{family}.')}": array
        for name, array in _read_tensors(folder, None).items()
    }
    if family == "bert":
        width = config["hidden_size"]
        tensors["bert.pooler.dense.weight"] = np.zeros((width, width), np.float32)
        tensors["bert.pooler.dense.bias"] = np.zeros(width, np.float32)
    with tempfile.TemporaryDirectory() as copy:
        write_json(Path(copy) / "config.json", config)
        write_arrays(Path(copy) / "model.safetensors", tensors)
        yield Path(copy)


def _read_config(folder: Path) -> dict[str, Any]:
    config = read_json(folder / "config.json")
    if config.get("model_type") not in FAMILIES:
        raise UserError(
            f"{folder / 'config.json'}: model_type {config.get('model_type')!r} is not supported. "
            f"Use a checkpoint of one of these: {', '.join(FAMILIES)}."
        )
    return config


def _read_tensors(folder: Path, names: list[str] | None) -> dict[str, np.ndarray]:
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise UserError(
            f"{folder} has no model.safetensors. Pickled weights (.bin) are not read, since they "
            "can run code: load them in transformers and call save_pretrained."
        )
    return {name: array for file in files for name, array in read_arrays(file, names)[0].items()}
