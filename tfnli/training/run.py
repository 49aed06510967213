"""From a `TrainingConfig` to a run directory."""

import logging
from collections.abc import Sequence
from pathlib import Path

import keras

from tfnli.data import Pair, fingerprint
from tfnli.data.labels import label_set
from tfnli.encoders.sources import load_encoder
from tfnli.models import files
from tfnli.models.creation import extend_model, new_model
from tfnli.models.loading import load_source
from tfnli.models.locate import locate
from tfnli.models.model import Model
from tfnli.runtime import precision
from tfnli.training import run_directory
from tfnli.training.checkpoints import Progress
from tfnli.training.config import TrainingConfig
from tfnli.training.devices import make_strategy
from tfnli.training.examples import Examples, encode
from tfnli.training.loop import Loop
from tfnli.training.state_cache import with_cached_states

logger = logging.getLogger(__name__)


def run(config: TrainingConfig, sets: dict[str, Sequence[Pair]]) -> Progress:
    """Train on `sets["train"]`, in a run directory that the caller has locked."""
    folder = Path(config.output_dir).expanduser()
    resuming = (folder / files.LAST_FILE).exists()
    data = {name: {"pairs": len(p), "sha256": fingerprint(p)} for name, p in sets.items()}
    run_directory.record(folder, config, data, resuming=resuming)

    strategy = make_strategy(config.num_cpu_replicas)
    keras.utils.set_random_seed(config.optimization.seed)
    with strategy.scope(), precision(config.optimization.precision):
        if resuming:
            model = files.read_model(folder, files.LAST_FILE)
        else:
            model = _starting_model(config, sets["train"])
    examples = encode(model, sets)
    if not resuming:
        files.write_description(model, folder)

    network = model.network
    if config.optimization.freeze_backbone:
        with precision(config.optimization.precision):
            network, examples = _freeze(model, examples)
    logger.info(
        "%d training pairs; labels %s; %s of %s weights are trained",
        len(sets["train"]),
        ", ".join(model.config.labels),
        f"{sum(weight.numpy().size for weight in network.trainable_weights):,}",
        f"{model.network.count_params():,}",
    )
    return Loop(config, model, network, examples, strategy).run(resuming=resuming)


def _starting_model(config: TrainingConfig, pairs: Sequence[Pair]) -> Model:
    if config.model:
        if config.encoder:
            logger.info("--model brings its own encoder, in place of %s", config.encoder)
        start = load_source(locate(config.model), config.model_labels)
        return extend_model(
            start, config.architecture, max_length=config.max_length, parser=config.parser
        )
    labels = label_set(pairs)
    texts = (text for pair in pairs for text in (pair.premise, pair.hypothesis))
    encoder = load_encoder(str(config.encoder), texts)
    return new_model(
        encoder, config.architecture, labels, max_length=config.max_length, parser=config.parser
    )


def _freeze(model: Model, examples: dict[str, Examples]) -> tuple[keras.Model, dict[str, Examples]]:
    model.encoder.backbone.model.trainable = False
    if model.config.architecture.gate:
        logger.warning(
            "the backbone is frozen, but its states cannot be cached: the gate below it changes "
            "them as it learns. Every step runs the backbone; --nogate is much faster."
        )
        return model.network, examples
    cached = {name: with_cached_states(model, part, name) for name, part in examples.items()}
    return model.composition.above_encoder(), cached
