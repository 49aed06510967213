"""A model's files in a run directory. `model` is an `NLIClassifier` throughout."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfnli import weights
from tfnli.encoders.backbone import Encoder, build_backbone
from tfnli.errors import UserError
from tfnli.formats import check_format, header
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


@dataclasses.dataclass
class Parts:
    """What one of tfnli's own networks is made of. The encoder has its weights already.

    Attributes:
        path: the file that holds the other weights, unless they are given as `arrays`, by name.
    """

    config: ModelConfig
    encoder: Encoder
    path: Path
    arrays: Mapping[str, np.ndarray] | None = None
    parser_file: Path = SHIPPED_WEIGHTS
    temperature: float = 1.0
    tasks: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def merged(self) -> "Parts":
        """With LoRA's adapters merged into the backbone, so that they cost nothing."""
        if not self.config.backbone.lora_rank:
            return self
        encoder = dataclasses.replace(self.encoder, backbone=self.encoder.backbone.with_lora(0))
        config = dataclasses.replace(self.config, backbone=encoder.backbone.config)
        return dataclasses.replace(self, config=config, encoder=encoder)

    def assemble(self, classifier: Callable[..., keras.Model]) -> keras.Model:
        """Build the `classifier`, and give the layers above the encoder their weights."""
        done = {weight.path for weight in self.encoder.backbone.weights}
        stored = {"temperature": self.temperature, "tasks": self.tasks}
        model = classifier(self.config, self.encoder, self.parser_file, **stored)
        above = [weight for weight in model.network.weights if weight.path not in done]
        arrays = self.arrays or weights.read_arrays(self.path, weights.by_path(above))[0]
        weights.assign(above, arrays, self.path)
        return model


def write_description(model: keras.Model, folder: Path) -> None:
    """Write everything but the weights."""
    if model.config is None:
        model.save(folder / NETWORK_FILE)
    else:
        write_json(folder / VOCABULARY_FILE, vars(model.encoder.vocabulary), indent=None)
        if model.config.parser:
            write_parser(model, folder)
    write_json(folder / MODEL_FILE, header() | model.describe())


def write_parser(model: keras.Model, folder: Path) -> None:
    """Keep a copy of the parser, so that a later release's cannot change the model's answers."""
    with staged(folder / PARSER_FILE) as staging:
        staging.write_bytes(model.parser_file.read_bytes())


def metadata(model: keras.Model) -> dict[str, str]:
    """What is stored with each set of weights."""
    return {"temperature": repr(model.temperature)}


def write_weights(model: keras.Model, path: Path) -> None:
    """Replace `path` with the model's present weights."""
    with staged(path) as staging:
        arrays = {name: weight.numpy() for name, weight in model_weights(model).items()}
        weights.write_arrays(staging, arrays, metadata(model))


def model_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """The network's weights, by the names that files give them."""
    if model.config:
        return weights.by_path(model.network.weights)
    # Keras names a user's layers anew in each process, so that only their order can be trusted.
    return {f"{index}/{weight.name}": weight for index, weight in enumerate(model.network.weights)}


def read_keras_file(path: Path) -> keras.Model:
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
    if not hasattr(model, "text_path"):
        raise UserError(
            f"{path} holds a {type(model).__name__}, which cannot read text. Save it as "
            "tfnli.models.NLIClassifier(network, preprocessor=..., labels=[...])."
        )
    return model


def read_run(
    folder: Path, weights_file: str | None = None, *, keep_adapters: bool = False
) -> Parts | keras.Model:
    """Read a run directory: by default its best checkpoint, or its last if it has no best."""
    description = read_json(folder / MODEL_FILE)
    check_format(description, folder / MODEL_FILE)
    path = folder / (weights_file or (BEST_FILE if (folder / BEST_FILE).exists() else LAST_FILE))
    if not path.exists():
        raise UserError(f"{folder} has no checkpoint yet. Run its `tfnli train` command again.")
    if (folder / NETWORK_FILE).exists():
        model = read_keras_file(folder / NETWORK_FILE)
        arrays, stored = weights.read_arrays(path, model_weights(model))
        weights.assign(model_weights(model), arrays, path)
        model.temperature, model.tasks = float(stored["temperature"]), description.get("tasks", {})
        return model
    config = read_config(description, folder / MODEL_FILE)
    vocabulary = read_json(folder / VOCABULARY_FILE, Vocabulary)
    parser_file = folder / PARSER_FILE if config.parser else SHIPPED_WEIGHTS
    read_settings(parser_file)  # it is built on first use, but a damaged one is refused now
    encoder = Encoder(build_backbone(config.backbone), vocabulary)
    arrays, stored = weights.read_arrays(path, weights.by_path(encoder.backbone.weights))
    weights.assign(encoder.backbone.weights, arrays, path)
    parts = Parts(config, encoder, path, temperature=float(stored.get("temperature", 1)))
    parts = parts if keep_adapters else parts.merged()
    return dataclasses.replace(parts, parser_file=parser_file, tasks=description.get("tasks", {}))


def read_config(description: Mapping[str, Any], path: Path) -> ModelConfig:
    """The model's settings in a run's or a preset's description, which was read from `path`."""
    try:
        return ModelConfig.from_json(description["model"])
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a copy.") from None
