"""Load a Keras model from wherever `locate` found it."""

import re
from collections.abc import Sequence

from tfnli.data.labels import canonical_label
from tfnli.encoders.hugging_face import import_encoder, import_head
from tfnli.errors import UserError
from tfnli.models.config import Architecture, ModelConfig
from tfnli.models.files import read_model
from tfnli.models.locate import Source
from tfnli.models.model import Model
from tfnli.models.presets import read_preset


def load_source(source: Source, model_labels: Sequence[str] = ()) -> Model:
    """Load `source`. `model_labels` names a checkpoint's outputs, in place of its own names."""
    if source.kind == "export":
        raise UserError(
            f"{source.name} is an export, which can only predict. "
            "Give the run directory or checkpoint that it was made from."
        )
    if source.kind in ("run", "preset"):
        if model_labels:
            raise UserError(f"{source.name} names its own labels. Leave out --model_labels.")
        return (read_model if source.kind == "run" else read_preset)(source.folder)

    head = import_head(source.folder)
    if head is None:
        raise UserError(
            f"{source.name} is an encoder with no classifier. Choose a finished NLI checkpoint, "
            f"or train one: tfnli train --encoder={source.name} ..."
        )
    labels = _labels(source.name, head.label_names, model_labels)
    encoder = import_encoder(source.folder)
    backbone = encoder.backbone.config
    config = ModelConfig(
        backbone, Architecture(), labels, backbone.max_length, head_activation=head.activation
    )
    model = Model(config, encoder)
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
            "their order from its model card: --model_labels=entailment,neutral,contradiction."
        )
    return labels
