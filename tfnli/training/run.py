"""From a `TrainingConfig` to a run directory."""

import contextlib
import json
import logging
from typing import Any

import keras
import numpy as np

from tfnli.data.labels import label_set
from tfnli.encoders.sources import load_encoder
from tfnli.errors import UserError
from tfnli.models import files
from tfnli.models.creation import extend_model, new_model
from tfnli.models.loading import load_source
from tfnli.models.locate import locate
from tfnli.models.model import Model
from tfnli.runtime import precision
from tfnli.storage import write_json
from tfnli.training import run_directory, teacher
from tfnli.training.checkpoints import Progress
from tfnli.training.cluster import Worker
from tfnli.training.config import TrainingConfig
from tfnli.training.devices import Devices
from tfnli.training.examples import Examples
from tfnli.training.loop import Loop, count_trainable
from tfnli.training.objective import loss_terms
from tfnli.training.preset_building import build_preset
from tfnli.training.spool import Spool
from tfnli.training.state_cache import cache_states, can_cache

logger = logging.getLogger(__name__)


def run(config: TrainingConfig, sets: dict[str, Spool], worker: Worker) -> Progress:
    """Train on `sets["train"]`, in a run directory that the chief has locked."""
    devices = Devices(worker, config.num_cpu_replicas)
    with devices.watching_workers(), contextlib.ExitStack() as stack:
        resuming = (config.folder / files.LAST_FILE).exists()
        if not resuming and (config.folder / files.BEST_FILE).exists():
            raise UserError(
                f"{config.folder} holds a model but no {files.LAST_FILE} to resume from. Name "
                f"another --output_dir; add --model={config.folder} to build on this one."
            )
        record = run_directory.describe(config, sets)
        devices.require_same(json.dumps([resuming, run_directory.identity(record)]))
        if resuming:
            run_directory.check_same_run(config.folder, record)

        keras.utils.set_random_seed(config.optimization.seed)
        with devices.strategy.scope(), precision(config.optimization.precision):
            if resuming:
                start, model = (
                    None,
                    files.read_model(config.folder, files.LAST_FILE, keep_adapters=True),
                )
            else:
                start = (
                    load_source(locate(config.model), config.model_labels) if config.model else None
                )
                model = _starting_model(config, start, sets["train"])
        if not config.optimization.backbone_dropout:
            model.encoder.backbone.switch_dropout_off(model.network)
        examples = {
            name: stack.enter_context(contextlib.closing(Examples(model, pairs, name)))
            for name, pairs in sets.items()
        }
        if worker.is_chief:
            write_json(config.folder / run_directory.RUN_FILE, record)
        if worker.is_chief and not resuming:
            files.write_description(model, config.folder)
        examples["train"].loss_terms = loss_terms(
            config.robustness,
            sets["train"],
            examples["train"].targets,
            _teacher_logits(config, start, sets["train"], worker),
        )

        network = model.network
        if config.optimization.freeze_backbone:
            with precision(config.optimization.precision):
                network = _freeze(model, examples)
        logger.info(
            "%d training pairs; labels %s; %s of %s weights are trained",
            len(sets["train"]),
            ", ".join(model.config.labels),
            f"{count_trainable(network):,}",
            f"{model.network.count_params():,}",
        )
        progress = Loop(config, model, network, examples, devices).run(resuming=resuming)
        if config.preset_dir and worker.is_chief:
            build_preset(config, examples.get("eval"))
    return progress


def _starting_model(config: TrainingConfig, start: Model | None, pairs: Spool) -> Model:
    options: dict[str, Any] = {
        "max_length": config.max_length,
        "parser": config.parser,
        "lora_rank": config.optimization.lora_rank,
    }
    if start is not None:
        if config.encoder:
            logger.info("--model brings its own encoder, in place of %s", config.encoder)
        return extend_model(start, config.architecture, **options)
    labels = label_set(pairs.given())
    texts = (text for pair in pairs for text in (pair.premise, pair.hypothesis))
    encoder = load_encoder(str(config.encoder), texts, extra_vectors=config.extra_vectors)
    return new_model(encoder, config.architecture, labels, **options)


def _teacher_logits(
    config: TrainingConfig, start: Model | None, pairs: Spool, worker: Worker
) -> np.ndarray | None:
    if not config.robustness.distillation:
        return None
    path = config.folder / teacher.TEACHER_FILE
    if start is None:
        return teacher.read_logits(path)
    logits = teacher.teacher_logits(start, pairs)
    if worker.is_chief:
        teacher.write_logits(path, logits)
    return logits


def _freeze(model: Model, examples: dict[str, Examples]) -> keras.Model:
    """Return the network that is left to train."""
    model.encoder.backbone.model.trainable = False
    if model.config.architecture.gate and model.config.backbone.family != "vectors":
        logger.warning(
            "the backbone is frozen, but its states cannot be cached: the gate below it changes "
            "them as it learns. Every step runs the backbone; --nogate is much faster."
        )
    if not can_cache(model):
        return model.network
    for name, part in examples.items():
        cache_states(model, part, name)
    return model.composition.above_encoder()
