"""From a `TrainingConfig` and its rows to a `Run`: the model, its examples and its directory."""

import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfnli.data.labels import label_set
from tfnli.encoders.hugging_face import import_head
from tfnli.encoders.sources import load_encoder
from tfnli.errors import UserError, named
from tfnli.models import NLIClassifier, files, load_model
from tfnli.models.creation import extend_model, new_model
from tfnli.models.locate import locate
from tfnli.models.presets import write_preset
from tfnli.runtime import outside_scopes, precision
from tfnli.storage import write_json, writing_to
from tfnli.tasks import verify
from tfnli.tasks.teaching import taught_blend
from tfnli.training import checkpoints, loss_terms, run_directory
from tfnli.training.batches import TrainingBatches
from tfnli.training.checkpoints import Progress
from tfnli.training.config import Optimization, TrainingConfig
from tfnli.training.devices import Devices, advising_on_memory
from tfnli.training.examples import LABELS, Examples, can_cache
from tfnli.training.records import PIECES
from tfnli.training.run import Run, backbone_weights, count_trainable
from tfnli.training.sets import Rows, Sets, make_sets
from tfnli.training.validation import HeldOut, Validation

logger = logging.getLogger(__name__)

# Answers come with their sources, so that a batch of them is ten times as long as one of pairs.
_BATCHES_OF_ANSWERS = {"batch_pieces": 1000}
# A finished model learns from a few answers without forgetting. trainers/flags/verify.cfg says so.
_ADAPTERS_FOR_ANSWERS = {
    "lora_rank": 8,
    "lora_layers": 4,
    "backbone_dropout": False,
    "backbone_learning_rate": 3e-4,
    "learning_rate": 3e-4,
}
_NOTICEABLE = 0.15  # a rise in false passes and true rejections, taken together
# All that training adds to a checkpoint passes through one of these, and each starts at zero.
_ADDED = ("/up", "superficial_gate/strength", "/logits/kernel", "/logits/bias", "_logits/kernel")


def prepare_and_fit(
    config: TrainingConfig,
    rows: Mapping[str, Rows],
    devices: Devices,
    callbacks: Sequence[keras.callbacks.Callback],
) -> Progress:
    """Train on `rows`, in a run directory that the chief has locked."""
    with devices.watching_workers(), advising_on_memory(config.optimization):
        checkpoint = checkpoints.newest(config.folder)
        keras.utils.set_random_seed(config.optimization.seed)
        with devices.strategy.scope():
            start = _start(config, checkpoint)
        if rows["train"].answers:
            config = _suited_to_answers(config, start)
        verifies = config.architecture.word_output or bool(start and start.has_word_output)
        verifies &= not start or "entailment" in start.labels
        sets = make_sets(config, rows, start.tasks if start else {}, verifies=verifies)
        record = _record(config, sets, rows["eval"])
        devices.require_same(json.dumps([checkpoint, run_directory.identity(record)]))

        teacher = None
        if start and checkpoint:
            run_directory.check_same_run(config.folder, record)
            model = start
            if config.robustness.distillation:
                teacher = loss_terms.read_logits(config.folder / loss_terms.TEACHER_FILE)
        else:
            with devices.strategy.scope(), precision(config.optimization.precision):
                model = _new_model(config, start, sets)
            if texts := rows["train"].texts:
                model.tasks |= outside_scopes(lambda: taught_blend(model.predictor(), texts))
            if start and config.robustness.distillation:
                teacher = loss_terms.teacher_logits(start, sets)

        examples = Examples(model, sets.train, "train")
        right = model.classes.right[examples.columns[LABELS]]
        examples.columns |= loss_terms.loss_terms(config.robustness, sets, right, teacher)
        eval_pairs = Examples(model, sets.eval_pairs, "eval") if sets.eval_pairs else None
        held_out = HeldOut(eval_pairs, sets.answers, sets.own_answers, bool(rows["eval"].answers))
        if devices.worker.is_chief:
            _write_beginning(config.folder, record, None if checkpoint else model, teacher)

        network = _trained_part(config, model, [examples, *filter(None, [eval_pairs])])
        logger.info(
            "%d training pairs; labels %s; %s of %s weights are trained",
            *(len(sets.train), ", ".join(model.labels)),
            *(f"{count_trainable(network):,}", f"{model.network.count_params():,}"),
        )
        batches = _batches(config.optimization, examples, sets)
        validation = Validation(model, network, held_out, config.optimization.batch_size, devices)
        run = Run(config, model, network, batches, validation, devices, checkpoint)
        progress = run.fit(callbacks)
        _report_on_verify(progress)
        if config.preset_dir and devices.worker.is_chief:
            with writing_to(Path(config.preset_dir)):
                _build_preset(config, held_out, progress)
    return progress


def _start(config: TrainingConfig, checkpoint: str | None) -> NLIClassifier | None:
    """The model that the run resumes or continues, if any."""
    dtype = config.optimization.precision
    if checkpoint:
        return load_model(config.folder, weights_file=checkpoint, keep_adapters=True, dtype=dtype)
    if not config.model:
        return None
    if config.encoder:
        logger.info("%s brings its own encoder, in place of %s", named("model"), config.encoder)
    return load_model(config.model, model_labels=config.model_labels, dtype=dtype)


def _suited_to_answers(config: TrainingConfig, start: NLIClassifier | None) -> TrainingConfig:
    """With a word output, and with other defaults. What the user has changed stays."""
    given, usual = config.optimization, Optimization()
    changed = {name for name, value in vars(given).items() if value != getattr(usual, name)}
    defaults: dict[str, Any] = dict(_BATCHES_OF_ANSWERS)
    is_composed = start is None or start.config is not None
    chose_for_backbone = changed & {"lora_rank", "freeze_backbone", "backbone_learning_rate"}
    if config.model and start and is_composed and start.is_pretrained and not chose_for_backbone:
        defaults |= _ADAPTERS_FOR_ANSWERS
    defaults = {name: value for name, value in defaults.items() if name not in changed}
    if defaults:
        logger.info("for answers: %s", " ".join(named(*item) for item in defaults.items()))
    return dataclasses.replace(
        config,
        optimization=dataclasses.replace(given, **defaults),
        architecture=dataclasses.replace(config.architecture, word_output=is_composed),
    )


def _record(config: TrainingConfig, sets: Sets, eval_rows: Rows) -> dict[str, Any]:
    pairs: dict[str, Any] = {"train": sets.train}
    if eval_rows.answers:
        pairs["eval"] = [*sets.eval_pairs, *verify.training_pairs(eval_rows.answers)]
    elif sets.eval_pairs:
        pairs["eval"] = sets.eval_pairs
    return run_directory.describe(config, pairs)


def _new_model(config: TrainingConfig, start: NLIClassifier | None, sets: Sets) -> NLIClassifier:
    options: dict[str, Any] = {
        "max_length": config.max_length,
        "parser": config.parser,
        "lora_rank": config.optimization.lora_rank,
        "lora_layers": config.optimization.lora_layers,
    }
    if start:
        model = extend_model(start, config.architecture, **options)
        if model.encoder and model.is_pretrained:
            # A .keras file may have frozen parts, which a run directory would not remember.
            model.encoder.backbone.model.trainable = not config.optimization.lora_rank
        model.compile()  # the run directory need not hold the start's optimiser and loss
    else:
        labels = label_set(sets.given())
        texts = (text for pair in sets.train for text in pair.texts)
        encoder = load_encoder(str(config.encoder), texts, extra_vectors=config.extra_vectors)
        model = new_model(encoder, config.architecture, labels, **options)
    model.tasks |= sets.tasks
    return model


def _write_beginning(
    folder: Path, record: dict[str, Any], new: NLIClassifier | None, teacher: np.ndarray | None
) -> None:
    with writing_to(folder):
        write_json(folder / run_directory.RUN_FILE, record)
        if new:
            files.write_description(new, folder)
        if new and teacher is not None:
            loss_terms.write_logits(folder / loss_terms.TEACHER_FILE, teacher)


def _trained_part(
    config: TrainingConfig, model: NLIClassifier, examples: Sequence[Examples]
) -> keras.Model:
    """The model's network or, if `examples` can hold a frozen backbone's states, its top."""
    settings, network = config.optimization, model.network
    if model.encoder and not settings.backbone_dropout:
        model.encoder.backbone.switch_dropout_off(network)
    if settings.freeze_backbone and not model.encoder:  # a network of the user's own
        for weight in backbone_weights(model):
            weight.trainable = False
    elif settings.freeze_backbone:
        model.encoder.backbone.model.trainable = False
        if can_cache(model):
            for part in examples:
                part.add_states(model)
            network = model.composition.above_encoder()
        elif model.config.backbone.family != "vectors":
            logger.warning(
                "the backbone is frozen, but its states cannot be cached: the gate below it "
                "changes them as it learns. Every step runs the backbone; %s is much faster.",
                named("gate", False),
            )
    if not network.trainable_weights:
        raise UserError(f"{named('model', config.model)} has no weight that is not frozen.")
    return network


def _batches(settings: Optimization, examples: Examples, sets: Sets) -> TrainingBatches:
    most = settings.batch_pieces
    if sets.own_answers and not most:  # replayed answers take no more memory than the user's pairs
        longest = int(examples.counts[: sets.num_given, PIECES].max())
        most = max(settings.batch_size * longest, _BATCHES_OF_ANSWERS["batch_pieces"])
    return TrainingBatches(
        examples,
        batch_size=settings.batch_size,
        batch_pieces=most,
        max_buckets=settings.length_buckets,
        seed=settings.seed,
    )


def _report_on_verify(progress: Progress) -> None:
    if not (after := progress.verify_check):
        return
    before, errors = progress.verify_checks[0], ("false_passed", "true_rejected")
    logger.info(
        "verify, on tfnli's own held-out answers: %.0f%% of the false ones pass (%.0f%% at the "
        "start), and %.0f%% of the true ones fail (%.0f%%)",
        *(100 * check[name] for name in errors for check in (after, before)),
    )
    if sum(after[name] - before[name] for name in errors) > _NOTICEABLE:
        logger.warning(
            "this run has made `verify` worse. If you need it, train again with a higher %s, with "
            "lower learning rates, or with %s.",
            *(named("replay"), named("lora_rank", 8)),
        )


def _build_preset(config: TrainingConfig, held_out: HeldOut, progress: Progress) -> None:
    """Write the run's best weights to `config.preset_dir`."""
    base, model = locate(str(config.model)), load_model(config.folder, keep_adapters=True)
    if config.preset_blend < 1:
        _blend(model, base.folder, config.preset_blend)
        validation = Validation(model, model.network, held_out, config.optimization.batch_size)
        blended = Progress(
            first_calibration=progress.first_calibration, first_supports=progress.first_supports
        )
        validation.calibrate(blended)
        if config.eval_data:
            scores = validation.scores(blended)
            logger.info("the blended preset's eval accuracy is %.4f", scores.accuracy)
            if config.robustness.calibrate:
                model.temperature = scores.temperature
    write_preset(model, base, Path(str(config.preset_dir)).expanduser())


def _blend(model: NLIClassifier, checkpoint: Path, share: float) -> None:
    """Keep `share` of the way from the checkpoint to the model (Wortsman et al. 2022, WiSE-FT)."""
    head, layers = import_head(checkpoint), model.composition.layers
    assert head is not None  # the run started from it
    own = [*layers["cls_hidden"].weights, *layers["cls_logits"].weights]
    starts = dict(zip(map(id, own), [*head.hidden, *head.logits], strict=True))
    for weight in model.network.weights:
        if id(weight) in starts or weight.path.endswith(_ADDED):
            start = starts.get(id(weight), 0)
            weight.assign(start + share * (weight.numpy() - start))
