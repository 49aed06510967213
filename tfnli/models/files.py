"""A model's files in a run directory."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from tfnli import weights
from tfnli.encoders.backbone import Encoder, build_backbone
from tfnli.errors import UserError
from tfnli.formats import check_format, header
from tfnli.models.classifier import NLIClassifier
from tfnli.models.composed import ComposedClassifier
from tfnli.models.config import ModelConfig
from tfnli.models.locate import MODEL_FILE
from tfnli.storage import read_json, staged, write_json
from tfnli.text.graph_parser import SHIPPED_WEIGHTS, read_settings
from tfnli.text.vocabulary import Vocabulary

VOCABULARY_FILE = "vocabulary.json"
PARSER_FILE = "parser.safetensors"
NETWORK_FILE = "network.keras"  # in place of those two, for a network of the user's own
BEST_FILE = "best.safetensors"
LAST_FILE = "last.safetensors"


def write_description(model: NLIClassifier, folder: Path) -> None:
    """Write everything but the weights."""
    if model.config is None:
        model.save(folder / NETWORK_FILE)
    else:
        write_json(folder / VOCABULARY_FILE, vars(model.encoder.vocabulary), indent=None)
        if model.config.parser:
            write_parser(model, folder)
    write_json(folder / MODEL_FILE, header() | model.describe())


def write_parser(model: NLIClassifier, folder: Path) -> None:
    """Keep a copy of the parser, so that a later release's cannot change the model's answers."""
    with staged(folder / PARSER_FILE) as staging:
        staging.write_bytes(model.parser_file.read_bytes())


def metadata(model: NLIClassifier) -> dict[str, str]:
    """What is stored with each set of weights."""
    return {"temperature": repr(model.temperature)}


def write_weights(model: NLIClassifier, path: Path) -> None:
    """Replace `path` with the model's present weights."""
    with staged(path) as staging:
        arrays = {name: weight.numpy() for name, weight in model_weights(model).items()}
        weights.write_arrays(staging, arrays, metadata(model))


def model_weights(model: NLIClassifier) -> dict[str, keras.Variable]:
    """The network's weights, by the names that files give them."""
    if model.config:
        return weights.by_path(model.network.weights)
    # Keras names a user's layers anew in each process, so that only their order can be trusted.
    return {f"{index}/{weight.name}": weight for index, weight in enumerate(model.network.weights)}


def read_keras_file(path: Path) -> NLIClassifier:
    """Load a `.keras` file in safe mode, which runs no code from it."""
    try:
        model = keras.saving.load_model(path)
    except UserError:
        raise
    # Keras passes on whatever zipfile, json, h5py and each layer raise.
    except Exception as error:
        if unknown := re.search(r"Could not locate \w+ '(.*?)'|Python lambda|`Lambda`", str(error)):
            raise UserError(
                f"{path} needs code that is not in it: {unknown[1] or 'a lambda'}. Load it in the "
                "program that defines that, call model.export(FOLDER), and give the folder."
            ) from None
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise UserError(f"{path} is damaged ({cause}). Restore it from a copy.") from None
    if not isinstance(model, NLIClassifier):
        raise UserError(
            f"{path} holds a {type(model).__name__}, which cannot read text. Save it as "
            "tfnli.models.NLIClassifier(network, preprocessor=..., labels=[...])."
        )
    return model


def read_model(
    folder: Path, weights_file: str | None = None, *, keep_adapters: bool = False
) -> NLIClassifier:
    """Load a run directory: by default its best checkpoint, or its last if it has no best."""
    description = read_json(folder / MODEL_FILE)
    check_format(description, folder / MODEL_FILE)
    path = folder / (weights_file or (BEST_FILE if (folder / BEST_FILE).exists() else LAST_FILE))
    if not path.exists():
        raise UserError(f"{folder} has no checkpoint yet. Run its `tfnli train` command again.")
    if (folder / NETWORK_FILE).exists():
        model = read_keras_file(folder / NETWORK_FILE)
        arrays, stored = weights.read_arrays(path, model_weights(model))
        weights.assign(model_weights(model), arrays, path)
        model.temperature = float(stored["temperature"])
    else:
        model = _read_composed(folder, description, path, keep_adapters)
    model.tasks = description.get("tasks", {})
    return model


def _read_composed(
    folder: Path, description: dict[str, Any], path: Path, keep_adapters: bool
) -> NLIClassifier:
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
    read_settings(parser_file)  # it is built on first use, but a damaged one is refused now
    return assemble(config, encoder, path, parser_file, keep_adapters=keep_adapters)


def assemble(
    config: ModelConfig,
    encoder: Encoder,
    path: Path,
    parser_file: Path,
    *,
    given: Sequence[keras.Variable] = (),
    keep_adapters: bool = False,
) -> NLIClassifier:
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
    model = ComposedClassifier(config, encoder, parser_file)
    model.temperature = float(read(model.network.weights).get("temperature", 1))
    return model
