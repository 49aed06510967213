"""The one place that turns a MODEL, once `locate` has found it, into an `NLIClassifier`."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from tfnli.data.labels import THREE_WAY, canonical_label
from tfnli.encoders import hub
from tfnli.encoders.backbone import Encoder
from tfnli.encoders.families import read_config
from tfnli.encoders.hugging_face import import_encoder, import_head
from tfnli.encoders.hugging_face_vocabulary import read_vocabulary
from tfnli.encoders.sources import load_encoder
from tfnli.errors import UserError, named
from tfnli.models.classifier import NLIClassifier
from tfnli.models.composed import ComposedClassifier
from tfnli.models.config import Architecture, ModelConfig
from tfnli.models.files import read_keras_file, read_model
from tfnli.models.locate import Source, locate, refuse_labels
from tfnli.models.presets import read_preset
from tfnli.runtime import quiet, refuse_forked_process
from tfnli.storage import read_json
from tfnli.text.vocabulary import Vocabulary

_READERS = {"run": read_model, "preset": read_preset, "keras": read_keras_file}


def load_source(source: Source, model_labels: Sequence[str] = ()) -> NLIClassifier:
    """Load `source` under the present dtype policy. `model_labels` names a checkpoint's outputs."""
    refuse_forked_process()
    if source.kind == "export":
        raise UserError(
            f"{source.name} is an export, which can only predict. "
            "Give the run directory or checkpoint that it was made from."
        )
    refuse_labels(source, model_labels)
    with quiet():
        if source.kind == "checkpoint":
            return _read_checkpoint(source, model_labels)
        return _READERS[source.kind](source.folder)


def load_any_encoder(name: str | Path) -> Encoder:
    """The encoder that `load_encoder` knows by `name`, or the one inside a MODEL."""
    refuse_forked_process()
    if source := _trained_model(name):
        if encoder := load_source(source).encoder:
            return encoder
        raise UserError(f"{name} has a network of its own. Take layers from its `network`.")
    with quiet():
        return load_encoder(str(name))


def load_vocabulary(name: str | Path) -> tuple[Vocabulary, int]:
    """The vocabulary of an encoder or a MODEL, and the most pieces that it reads."""
    if source := _trained_model(name):
        preprocessor = load_source(source).preprocessor
        return preprocessor.vocabulary, preprocessor.max_length
    on_hub = str(name).startswith(hub.PREFIX)
    folder = hub.download(str(name), weights=False) if on_hub else Path(name).expanduser()
    if (folder / "config.json").exists() and "model_type" in read_json(folder / "config.json"):
        backbone = read_config(folder)  # no weight need be fetched or read
        return read_vocabulary(folder, backbone.family), backbone.max_length
    encoder = load_any_encoder(name)
    return encoder.vocabulary, encoder.backbone.config.max_length


def _trained_model(name: str | Path) -> Source | None:
    with contextlib.suppress(UserError):  # `load_encoder` knows more names, or says what is wrong
        if not str(name).startswith(hub.PREFIX) and (source := locate(name)).kind != "checkpoint":
            return source
    return None


def _read_checkpoint(source: Source, model_labels: Sequence[str]) -> NLIClassifier:
    head = import_head(source.folder)
    if head is None:
        raise UserError(
            f"{source.name} is an encoder with no classifier. Choose a finished NLI checkpoint, "
            f"or train one, with {named('encoder', source.name)}."
        )
    labels = _labels(source.name, head.label_names, model_labels)
    encoder = import_encoder(source.folder)
    backbone = encoder.backbone.config
    config = ModelConfig(
        backbone, Architecture(), labels, backbone.max_length, head_activation=head.activation
    )
    model = ComposedClassifier(config, encoder)
    model.composition.layers["cls_hidden"].set_weights(head.hidden)
    model.composition.layers["cls_logits"].set_weights(head.logits)
    return model


def _labels(name: str, own: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    if len(own) < 2:
        raise UserError(f"{name} gives one score, not classes. Choose an NLI checkpoint.")
    labels = tuple(canonical_label(label) for label in given or own)
    unnamed = any(re.fullmatch(r"(?i)(label[_-]?)?\d+", label) for label in labels)
    if unnamed or len(set(labels)) != len(own) or len(labels) != len(own):
        raise UserError(
            f"{name} has {len(own)} outputs, which {', '.join(given or own)} do not name. Give "
            f"their order from its model card: {named('model_labels', list(THREE_WAY))}."
        )
    return labels
