"""A model's files in a run directory."""

import dataclasses
from pathlib import Path

import tfnli
from tfnli import weights
from tfnli.encoders.backbone import Backbone, Encoder
from tfnli.errors import UserError
from tfnli.formats import FORMAT_VERSION, check_format
from tfnli.models.config import ModelConfig
from tfnli.models.locate import MODEL_FILE
from tfnli.models.model import Model
from tfnli.storage import read_json, staged, write_json
from tfnli.text.vocabulary import Vocabulary

VOCABULARY_FILE = "vocabulary.json"
PARSER_FILE = "parser.safetensors"
BEST_FILE = "best.safetensors"
LAST_FILE = "last.safetensors"


def write_description(model: Model, folder: Path) -> None:
    """Write everything but the weights."""
    write_json(folder / VOCABULARY_FILE, dataclasses.asdict(model.encoder.vocabulary), indent=None)
    if model.config.parser:
        # The run keeps its own copy: a later release's parser must not change its answers.
        with staged(folder / PARSER_FILE) as staging:
            staging.write_bytes(model.parser_file.read_bytes())
    header = {"format_version": FORMAT_VERSION, "tfnli": tfnli.__version__}
    write_json(folder / MODEL_FILE, header | {"model": model.config.to_json()})


def write_weights(model: Model, path: Path) -> None:
    """Replace `path` with the model's present weights."""
    with staged(path) as staging:
        weights.write_arrays(staging, weights.by_name(model.network.weights))


def read_model(folder: Path, weights_file: str | None = None) -> Model:
    """Load a run directory: by default its best checkpoint, or its last if it has no best."""
    description = read_json(folder / MODEL_FILE)
    check_format(description, folder / MODEL_FILE)
    path = folder / (weights_file or (BEST_FILE if (folder / BEST_FILE).exists() else LAST_FILE))
    if not path.exists():
        raise UserError(f"{folder} has no checkpoint yet. Run its `tfnli train` command again.")
    try:
        config = ModelConfig.from_json(description["model"])
        vocabulary = Vocabulary(**read_json(folder / VOCABULARY_FILE))
    except (KeyError, TypeError) as error:
        raise UserError(
            f"{folder}: {MODEL_FILE} or {VOCABULARY_FILE} is damaged ({error}). "
            "Restore it from a copy."
        ) from None
    encoder = Encoder(Backbone(config.backbone), vocabulary)
    model = (
        Model(config, encoder, folder / PARSER_FILE) if config.parser else Model(config, encoder)
    )
    arrays, _ = weights.read_arrays(path, (weight.path for weight in model.network.weights))
    weights.assign(model.network.weights, arrays, path)
    return model
