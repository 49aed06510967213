"""The training loop."""

import collections
import dataclasses
import itertools
import logging
import math
import time

import keras
import tensorflow as tf
from tqdm.contrib.logging import logging_redirect_tqdm

from tfnli.errors import UserError
from tfnli.models import files
from tfnli.models.model import Model
from tfnli.progress import progress_bar
from tfnli.storage import write_json
from tfnli.training import checkpoints
from tfnli.training.batches import TrainingBatches
from tfnli.training.checkpoints import Progress
from tfnli.training.config import TrainingConfig
from tfnli.training.devices import Devices
from tfnli.training.examples import Examples
from tfnli.training.interruption import deferred_signals
from tfnli.training.schedule import rate_factor
from tfnli.training.update import Outcome, Updater
from tfnli.training.validation import Validation

logger = logging.getLogger(__name__)

METRICS_FILE = "metrics.json"
# XLA compiles once for each bucket. On a CPU that costs about as much as it saves in this many
# batches, and a narrow model's time goes elsewhere.
_XLA_BATCHES_PER_BUCKET = 20
_XLA_MIN_WEIGHTS = 1_000_000


def count_trainable(network: keras.Model) -> int:
    """The number of values that training changes."""
    return sum(math.prod(weight.shape) for weight in network.trainable_weights)


class Loop:
    """Updates, evaluations and checkpoints. `network` is the model's, or its trainable top."""

    def __init__(
        self,
        config: TrainingConfig,
        model: Model,
        network: keras.Model,
        examples: dict[str, Examples],
        devices: Devices,
    ) -> None:
        self._config, self._model, self._devices = config, model, devices
        self._folder, self._writes = config.folder, devices.worker.is_chief
        settings = self._settings = config.optimization
        self._batches = TrainingBatches(
            examples["train"],
            batch_size=settings.batch_size,
            max_buckets=settings.length_buckets,
            seed=settings.seed,
        )
        per_epoch = self._batches.per_epoch / settings.accumulation_steps
        by_epochs = math.ceil(settings.epochs * per_epoch)
        self._total_steps = by_epochs if settings.max_steps is None else settings.max_steps
        self._eval_steps = config.eval_steps or math.ceil(per_epoch)
        self._xla = self._repays_xla(network) if config.xla == "auto" else config.xla == "on"
        backbone_weights = model.encoder.backbone.weights
        self._updater = Updater(
            network, backbone_weights, settings, devices.strategy, xla=self._xla
        )

        self._validation = None
        if "eval" in examples:
            self._validation = Validation(network, examples["eval"], settings.batch_size, devices)
        self._board = tf.summary.create_noop_writer()
        if self._writes:
            self._board = tf.summary.create_file_writer(str(self._folder / "tensorboard"))
        self._progress = Progress()

    def run(self, *, resuming: bool) -> Progress:
        """Train to the end, from the last checkpoint if `resuming`."""
        if resuming:
            self._progress = checkpoints.restore(self._folder / files.LAST_FILE, self._updater)
            logger.info("resuming from step %d", self._progress.step)
        elif self._config.model or not self._total_steps:
            self._evaluate()
        try:
            if resuming:
                self._write_results()  # a kill may have come between the checkpoint and these
            elif self._is_at_best() or self._is_finished():
                self._save()
            if not self._is_finished():
                self._train()
        finally:
            self._board.close()
        return self._progress

    def _train(self) -> None:
        progress, accumulation = self._progress, self._settings.accumulation_steps
        dataset = self._devices.strategy.distribute_datasets_from_function(
            lambda context: self._batches.dataset(
                context, start=progress.step * accumulation, fixed_shapes=self._xla
            )
        )
        stream = iter(dataset)
        if self._xla:
            logger.info(
                "XLA compiles once for each bucket (%d), so the first steps are slow",
                len(self._batches.widths),
            )
        bar = progress_bar(
            desc="training",
            total=self._total_steps,
            initial=progress.step,
            bar_format="{l_bar}{bar}| step {n_fmt}/{total_fmt}{postfix}, {remaining} left",
            miniters=1,
            smoothing=0.1,
        )
        recent: collections.deque[tuple[int, float]] = collections.deque(maxlen=20)
        redirect = logging_redirect_tqdm([logging.getLogger("tfnli")])
        with deferred_signals() as signals, bar, redirect:
            interrupted = False
            while not (self._is_finished() or interrupted):
                factor = rate_factor(
                    progress.step,
                    self._total_steps,
                    warmup=self._settings.warmup,
                    decay=self._settings.decay,
                    setbacks=progress.setbacks,
                )
                started = time.perf_counter()
                batches = list(itertools.islice(stream, accumulation))
                outcome = self._updater.update(batches, dataset.element_spec, factor)
                seconds = time.perf_counter() - started
                self._count(outcome, factor, seconds)
                recent.append((outcome.pairs, seconds))
                speed = sum(pairs for pairs, _ in recent) / sum(spent for _, spent in recent)
                bar.set_postfix_str(f"loss {progress.train_loss:.3f}, {speed:.0f} pairs/s", False)
                bar.update()

                if progress.step % self._eval_steps == 0 or progress.step == self._total_steps:
                    self._evaluate()
                due = progress.step % self._config.checkpoint_steps == 0
                interrupted = self._devices.sum_over_workers([len(signals)]) != [0]
                if due or interrupted or self._is_at_best() or self._is_finished():
                    self._save()
            if interrupted:
                logger.warning("saved at step %d; the same command resumes", progress.step)
        if interrupted:
            raise KeyboardInterrupt  # the signal went to another worker
        if progress.step < self._total_steps:
            logger.info("stopped early: no gain in %d evaluations", self._config.patience)

    def _is_finished(self) -> bool:
        stalled = 0 < self._config.patience <= self._progress.evaluations_since_best
        return stalled or self._progress.step >= self._total_steps

    def _is_at_best(self) -> bool:
        best = self._progress.best
        return best is not None and best["step"] == self._progress.step

    def _count(self, outcome: Outcome, factor: float, seconds: float) -> None:
        progress = self._progress
        if outcome.diverged:
            raise UserError(
                f"the loss or its gradient is not a number at step {progress.step + 1}. Earlier "
                "checkpoints are untouched. Train in a new --output_dir with a lower "
                "--learning_rate or --backbone_learning_rate, or with --precision=float32."
            )
        progress.step += 1
        progress.pairs += outcome.pairs
        progress.seconds += seconds
        mean = progress.train_loss or 0.0
        progress.train_loss = mean + (outcome.loss - mean) / min(progress.step, 50)
        self._plot(
            "train",
            loss=outcome.loss,
            gradient_norm=outcome.gradient_norm,
            learning_rate=factor * self._settings.learning_rate,
            pairs_per_second=outcome.pairs / seconds,
        )

    def _evaluate(self) -> None:
        if self._validation is None:
            return
        accuracy, mean_loss, temperature = self._validation()
        step = self._progress.step
        if not math.isfinite(mean_loss):
            logger.warning("step %d: the eval loss is not a number; not kept as best", step)
            return
        record = {"step": step, "accuracy": accuracy, "loss": mean_loss}
        if self._config.robustness.calibrate:
            record["temperature"] = self._model.temperature = temperature
        self._progress.evaluations.append(record)
        self._plot("eval", accuracy=accuracy, loss=mean_loss)
        note = " (best so far)" * self._is_at_best()
        logger.info("step %d: eval accuracy %.4f, loss %.4f%s", step, accuracy, mean_loss, note)

    def _save(self) -> None:
        if self._writes:
            path = self._folder / files.LAST_FILE
            checkpoints.save(path, self._model, self._updater, self._progress)
        self._write_results()

    def _write_results(self) -> None:
        """The files that follow from the last checkpoint, and so are written after it."""
        if not self._writes:
            return
        if self._is_at_best():
            files.write_weights(self._model, self._folder / files.BEST_FILE)
        metrics = dataclasses.asdict(self._progress) | {"best": self._progress.best}
        write_json(self._folder / METRICS_FILE, metrics)
        self._board.flush()

    def _plot(self, group: str, **values: float) -> None:
        with self._board.as_default(self._progress.step):
            for name, value in values.items():
                tf.summary.scalar(f"{group}/{name}", value)

    def _repays_xla(self, network: keras.Model) -> bool:
        batches = self._total_steps * self._settings.accumulation_steps
        long_enough = batches >= _XLA_BATCHES_PER_BUCKET * len(self._batches.widths)
        return long_enough and count_trainable(network) >= _XLA_MIN_WEIGHTS
