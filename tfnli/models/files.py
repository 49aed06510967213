"""A model's files in a run directory."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import keras

import tfnli
from tfnli import weights
from tfnli.encoders.backbone import Encoder, build_backbone
from tfnli.errors import UserError
from tfnli.formats import FORMAT_VERSION, check_format
from tfnli.models.config import ModelConfig
from tfnli.models.locate import MODEL_FILE
from tfnli.models.model import Model
from tfnli.storage import read_json, staged, write_json
from tfnli.text.graph_parser import SHIPPED_WEIGHTS
from tfnli.text.vocabulary import Vocabulary

VOCABULARY_FILE = "vocabulary.json"
PARSER_FILE = "parser.safetensors"
BEST_FILE = "best.safetensors"
LAST_FILE = "last.safetensors"


def write_description(model: Model, folder: Path) -> None:
    """Write everything but the weights."""
    write_json(folder / VOCABULARY_FILE, dataclasses.asdict(model.encoder.vocabulary), indent=None)
    if model.config.parser:
        write_parser(model, folder)
    header = {"format_version": FORMAT_VERSION, "tfnli": tfnli.__version__}
    write_json(folder / MODEL_FILE, header | {"model": model.config.to_json()})


def write_parser(model: Model, folder: Path) -> None:
    """Keep a copy of the parser, so that a later release's cannot change the model's answers."""
    with staged(folder / PARSER_FILE) as staging:
        staging.write_bytes(model.parser_file.read_bytes())


def metadata(model: Model) -> dict[str, str]:
    """What is stored with each set of weights."""
    return {"temperature": repr(model.temperature)}


def write_weights(model: Model, path: Path) -> None:
    """Replace `path` with the model's present weights."""
    with staged(path) as staging:
        weights.write_arrays(staging, weights.by_name(model.network.weights), metadata(model))


def read_model(
    folder: Path, weights_file: str | None = None, *, keep_adapters: bool = False
) -> Model:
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
    encoder = Encoder(build_backbone(config.backbone), vocabulary)
    parser_file = folder / PARSER_FILE if config.parser else SHIPPED_WEIGHTS
    return assemble(config, encoder, path, parser_file, keep_adapters=keep_adapters)


def assemble(
    config: ModelConfig,
    encoder: Encoder,
    path: Path,
    parser_file: Path,
    *,
    given: Sequence[keras.Variable] = (),
    keep_adapters: bool = False,
) -> Model:
    """Build a model, and read all its weights but the `given` ones from `path`.

    LoRA's adapters are merged into the backbone, so that they cost nothing, unless they are kept.
    """
    # The weights are held: a merged adapter would be freed, and its id given to a new weight.
    done = {id(weight): weight for weight in given}

    def read(wanted: Sequence[keras.Variable]) -> dict[str, str]:
        missing = [weight for weight in wanted if id(weight) not in done]
        arrays, found = weights.read_arrays(path, (weight.path for weight in missing))
        weights.assign(missing, arrays, path)
        done.update((id(weight), weight) for weight in missing)
        return found

    if config.backbone.lora_rank and not keep_adapters:
        read(encoder.backbone.weights)
        encoder = dataclasses.replace(encoder, backbone=encoder.backbone.with_lora(0))
        config = dataclasses.replace(config, backbone=encoder.backbone.config)
    model = Model(config, encoder, parser_file)
    model.temperature = float(read(model.network.weights).get("temperature", 1))
    return model
