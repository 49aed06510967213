"""Make the model that a training run starts from."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from tfnli.encoders.backbone import Encoder
from tfnli.errors import UserError
from tfnli.models.config import Architecture, ModelConfig
from tfnli.models.model import Model
from tfnli.text.graph_parser import SHIPPED_WEIGHTS, GraphParser, read_settings

logger = logging.getLogger(__name__)


def new_model(
    encoder: Encoder,
    architecture: Architecture,
    labels: Sequence[str],
    *,
    max_length: int | None = None,
    parser: str | None = None,
    lora_rank: int = 0,
) -> Model:
    """Untrained layers, exactly as in the papers, on `encoder`."""
    backbone = encoder.backbone.config
    if architecture.pooling == "cls" and not backbone.is_transformer:
        logger.warning("this encoder has no first piece that reads the pair, so --pooling=max")
        architecture = dataclasses.replace(architecture, pooling="max")
    config = ModelConfig(backbone, architecture, tuple(labels), backbone.max_length)
    return _build(config, encoder, max_length, parser, SHIPPED_WEIGHTS, lora_rank)


def extend_model(
    start: Model,
    architecture: Architecture,
    *,
    max_length: int | None = None,
    parser: str | None = None,
    lora_rank: int = 0,
) -> Model:
    """A model that predicts exactly as `start` does, with `architecture`'s layers added.

    A `start` that already has layers of its own keeps them, and takes only the dropout.
    """
    config = start.config
    if config.architecture.is_plain:
        if architecture.hex:
            raise UserError("--hex replaces a classifier, so it needs --encoder, not --model.")
        extends = not architecture.is_plain
        config = dataclasses.replace(config, architecture=architecture, extends_head=extends)
    else:
        own = dataclasses.replace(config.architecture, dropout=architecture.dropout)
        if not architecture.is_plain and architecture != own:
            differences = [
                f"--{name}={value}"
                for name, value in dataclasses.asdict(own).items()
                if value != getattr(architecture, name)
            ]
            logger.warning("--model keeps its own layers, so it has %s", " ".join(differences))
        config = dataclasses.replace(config, architecture=own)

    model = _build(config, start.encoder, max_length, parser, start.parser_file, lora_rank)
    model.temperature = start.temperature
    trained = {weight.path: weight for weight in start.network.weights}
    for weight in model.network.weights:
        if weight.path in trained and trained[weight.path] is not weight:
            weight.assign(trained[weight.path].numpy())
    return model


def _build(
    config: ModelConfig,
    encoder: Encoder,
    max_length: int | None,
    parser: str | None,
    parser_file: Path,
    lora_rank: int,
) -> Model:
    if max_length and max_length > config.backbone.max_length:
        raise UserError(
            f"--max_length={max_length}: this encoder has positions for "
            f"{config.backbone.max_length} pieces. Give that or less."
        )
    parser = parser or config.parser or GraphParser.name
    if parser != GraphParser.name and not parser.startswith("spacy:"):
        parser, parser_file = GraphParser.name, Path(parser).expanduser()
    parser_dim = 0
    if config.architecture.parser_states:
        if parser != GraphParser.name:
            raise UserError(f"--parser={parser} shows no --parser_states. Use --parser=builtin.")
        parser_dim = read_settings(parser_file)["hidden_dim"]
    if lora_rank:
        encoder = dataclasses.replace(encoder, backbone=encoder.backbone.with_lora(lora_rank))
    config = dataclasses.replace(
        config,
        backbone=encoder.backbone.config,
        max_length=max_length or config.max_length,
        parser=parser if config.architecture.needs_parser else None,
        parser_dim=parser_dim,
    )
    return Model(config, encoder, parser_file)
