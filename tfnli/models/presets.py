"""A preset: the weights that a run added to a published checkpoint, without that checkpoint."""

import dataclasses
import hashlib
from pathlib import Path

import keras
import numpy as np

from tfnli import weights
from tfnli.encoders import hub
from tfnli.encoders.backbone import Backbone
from tfnli.encoders.hugging_face import import_encoder
from tfnli.encoders.low_rank_adapter import at_rank
from tfnli.errors import UserError
from tfnli.formats import check_format, header
from tfnli.models import files
from tfnli.models.locate import PRESET_FILE, Source, locate
from tfnli.storage import read_json, staged, write_json
from tfnli.text.graph_parser import SHIPPED_WEIGHTS

WEIGHTS_FILE = "weights.safetensors"


def write_preset(model: keras.Model, base: Source, folder: Path) -> None:
    """Write `model`, whose backbone, adapters aside, is still that of the checkpoint `base`."""
    frozen = {weight.path for weight in model.encoder.backbone.model.weights}
    arrays = weights.by_name(w for w in model.network.weights if w.path not in frozen)
    folder.mkdir(parents=True, exist_ok=True)
    with staged(folder / WEIGHTS_FILE) as staging:
        halves = {name: array.astype(np.float16) for name, array in arrays.items()}
        weights.write_arrays(staging, halves, files.metadata(model))
    if model.config.parser and _sha256(model.parser_file) != _sha256(SHIPPED_WEIGHTS):
        files.write_parser(model, folder)
    name = str(base.folder.resolve())
    if base.name.startswith(hub.PREFIX):
        name = f"{base.name.partition('@')[0]}@{base.folder.name}"  # a snapshot is named its commit
    hashes = {path.name: _sha256(path) for path in hub.model_files(base.folder)}
    description = {
        **header(),
        "base": {"name": name, "sha256": hashes},
        "parser_sha256": _sha256(model.parser_file) if model.config.parser else None,
        "model": model.config.to_json(),
        "tasks": model.tasks,
    }
    write_json(folder / PRESET_FILE, description)


def read_preset(folder: Path) -> files.Parts:
    """Fetch the preset's checkpoint, check it, and add the preset's weights."""
    path = folder / PRESET_FILE
    description = read_json(path)
    check_format(description, path)
    config = files.read_config(description, path)
    try:
        name, hashes = description["base"]["name"], description["base"]["sha256"]
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a copy.") from None
    base = hub.download(name, files=hashes) if name.startswith(hub.PREFIX) else locate(name).folder
    expected = {base / file: digest for file, digest in hashes.items()}
    own_parser = folder / files.PARSER_FILE
    parser_file = own_parser if own_parser.exists() else SHIPPED_WEIGHTS
    if config.parser:
        expected[parser_file] = description.get("parser_sha256")
    for file, digest in expected.items():
        if not file.is_file() or _sha256(file) != digest:
            raise UserError(
                f"{file} is not the file that the preset {folder.name} was trained with: its "
                f"SHA-256 should be {digest}. Delete it and the file that it links to, if it was "
                "downloaded, so that it is fetched again; else restore it from a copy."
            )
    imported = import_encoder(base)
    backbone = Backbone(config.backbone, imported.backbone.model)
    adapters = [weight for adapter in backbone.adapters.values() for weight in adapter.weights]
    encoder = dataclasses.replace(imported, backbone=backbone)
    path, rank = folder / WEIGHTS_FILE, config.backbone.lora_rank
    arrays, stored = weights.read_arrays(path, weights.by_path(adapters))
    weights.assign(adapters, {name: at_rank(name, a, rank) for name, a in arrays.items()}, path)
    parts = files.Parts(config, encoder, path, temperature=float(stored.get("temperature", 1)))
    tasks = description.get("tasks", {})
    return dataclasses.replace(parts.merged(), parser_file=parser_file, tasks=tasks)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
