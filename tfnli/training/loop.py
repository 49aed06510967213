"""A run's `fit`, with its callbacks in their order."""

import contextlib
import logging
from collections.abc import Sequence

import keras

from tfnli.models import files
from tfnli.models.classifier import NLIClassifier
from tfnli.training import checkpoints
from tfnli.training.callbacks import (
    METRICS_FILE,
    Checkpoints,
    Curves,
    Evaluation,
    ProgressBar,
    RunCallback,
    Stopping,
)
from tfnli.training.checkpoints import Progress
from tfnli.training.config import TrainingConfig
from tfnli.training.devices import Devices
from tfnli.training.examples import Examples
from tfnli.training.full_disk import writing_in
from tfnli.training.trainer import Run, Trainer, count_trainable
from tfnli.training.validation import Validation

__all__ = ["METRICS_FILE", "Loop", "count_trainable"]

logger = logging.getLogger(__name__)


class Loop:
    """Updates, evaluations and checkpoints. `network` is the model's, or its trainable top."""

    def __init__(
        self,
        config: TrainingConfig,
        model: NLIClassifier,
        network: keras.Model,
        examples: dict[str, Examples],
        devices: Devices,
    ) -> None:
        self._run = Run(config, model, network, examples["train"], devices)
        self._validation = None
        if "eval" in examples:
            batch_size = config.optimization.batch_size
            self._validation = Validation(network, examples["eval"], batch_size, devices)

    def run(
        self,
        *,
        resuming: bool,
        checkpoint: str = files.LAST_FILE,
        callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> Progress:
        """Train to the end, from the run directory's `checkpoint` if `resuming`."""
        run, config = self._run, self._run.config
        if resuming:
            run.progress = checkpoints.restore(config.folder / checkpoint, run.updater)
            logger.info("resuming from step %d", run.progress.step)
        own: list[RunCallback] = []
        if self._validation:
            at_start = not resuming and bool(config.model or not run.total_steps)
            own.append(Evaluation(run, self._validation, at_start=at_start))
        own += [ProgressBar(run), Stopping(run)]
        own += [Curves(run)] * run.devices.worker.is_chief
        # After the evaluation, which it saves; before the user's, which may change the weights.
        own.append(saving := Checkpoints(run, checkpoint if resuming else None))
        with writing_in(config.folder), contextlib.ExitStack() as stack:
            for callback in reversed(own):  # a deferred signal acts when all else is closed
                stack.callback(callback.close)
            Trainer(run).train([*own, *callbacks])
        if saving.interrupted:
            raise KeyboardInterrupt  # the signal went to another worker
        return run.progress
