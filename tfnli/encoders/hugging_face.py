"""Import a folder in Hugging Face's format: the backbone, and a finished checkpoint's head."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfnli.encoders.backbone import Backbone, Encoder
from tfnli.encoders.conversion import convert
from tfnli.encoders.families import FAMILIES, read_config
from tfnli.encoders.hub import weight_files
from tfnli.encoders.hugging_face_vocabulary import read_vocabulary
from tfnli.errors import UserError
from tfnli.storage import read_json
from tfnli.weights import read_arrays


@dataclass(frozen=True)
class Head:
    """A checkpoint's classifier: kernel and bias of each of its two layers."""

    label_names: tuple[str, ...]
    activation: str
    hidden: list[np.ndarray]
    logits: list[np.ndarray]


def import_encoder(folder: Path) -> Encoder:
    """The backbone and vocabulary in `folder`."""
    config, path = read_config(folder), folder / "config.json"
    vocabulary = read_vocabulary(folder, config.family)
    tensors = _read_tensors(folder, None)
    try:
        model = convert(read_json(path), tensors, path)
    except (KeyError, ValueError) as error:
        raise UserError(
            f"{folder}: keras-nlp cannot load these weights with this config.json ({error}). "
            "Download the checkpoint again, or save it with transformers' save_pretrained."
        ) from None
    backbone = Backbone.around(model, activation=config.activation, epsilon=config.epsilon)
    return Encoder(backbone, vocabulary)


def import_head(folder: Path) -> Head | None:
    """The classifier in `folder`, or None if it holds only a backbone."""
    hidden, activation, logits = FAMILIES[read_config(folder).family].head
    names = [f"{layer}.{part}" for layer in (hidden, logits) for part in ("weight", "bias")]
    tensors = _read_tensors(folder, names)
    if len(tensors) < len(names):
        return None
    arrays = [tensors[name].astype(np.float32).T for name in names]
    named = read_json(folder / "config.json").get("id2label") or {}
    labels = tuple(str(named.get(str(i), f"LABEL_{i}")) for i in range(len(arrays[-1])))
    return Head(labels, activation, arrays[:2], arrays[2:])


def _read_tensors(folder: Path, names: list[str] | None) -> dict[str, np.ndarray]:
    files = weight_files(folder)
    return {name: array for file in files for name, array in read_arrays(file, names)[0].items()}
