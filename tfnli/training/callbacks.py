"""What happens between updates: evaluation, stopping, logging and checkpoints.

Each acts on the run's own step count, so that a resumed run does what an unbroken one does.
"""

import collections
import contextlib
import dataclasses
import logging
import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import tensorflow as tf
from tqdm.contrib.logging import logging_redirect_tqdm

from tfnli.models import files
from tfnli.progress import progress_bar
from tfnli.storage import write_json
from tfnli.training import checkpoints
from tfnli.training.interruption import deferred_signals
from tfnli.training.trainer import Run
from tfnli.training.validation import Validation

logger = logging.getLogger(__name__)

METRICS_FILE = "metrics.json"


class RunCallback(keras.callbacks.Callback):
    """A callback of `run`. Close it: Keras calls no `on_train_end` after an error."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.resources = run, contextlib.ExitStack()

    def close(self) -> None:
        """Let go of all that it holds."""
        self.resources.close()


class Evaluation(RunCallback):
    """Scores the eval pairs, and adds `val_accuracy` and `val_loss` to the logs."""

    def __init__(self, run: Run, validation: Validation, *, at_start: bool) -> None:
        super().__init__(run)
        self._validation, self._at_start = validation, at_start
        self._scores: dict[str, float] = {}

    def on_train_begin(self, logs: Any = None) -> None:
        if self._at_start:
            self._evaluate()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        step = self.run.progress.step
        due = step % self.run.eval_steps == 0 or step == self.run.total_steps
        self._scores = self._evaluate() if due else {}

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs.update(self._scores)

    def _evaluate(self) -> dict[str, float]:
        progress, (accuracy, loss, temperature) = self.run.progress, self._validation()
        step = progress.step
        if math.isfinite(loss):
            progress.evaluations.append({"step": step, "accuracy": accuracy, "loss": loss})
            if self.run.config.robustness.calibrate:
                progress.evaluations[-1]["temperature"] = self.model.temperature = temperature
            note = " (best so far)" * progress.is_at_best
            logger.info("step %d: eval accuracy %.4f, loss %.4f%s", step, accuracy, loss, note)
        else:
            logger.warning("step %d: the eval loss is not a number; not kept as best", step)
        return {"val_accuracy": accuracy, "val_loss": loss}


class Stopping(RunCallback):
    """Ends training at the last step, or early if the evaluations bring no gain."""

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.run.is_finished:
            self.model.stop_training = True
            if self.run.progress.step < self.run.total_steps:
                logger.info("stopped early: no gain in %d evaluations", self.run.config.patience)


class ProgressBar(RunCallback):
    """Shows the step, the loss and the speed."""

    def on_train_begin(self, logs: Any = None) -> None:
        self._speeds: collections.deque[float] = collections.deque(maxlen=20)
        bar = progress_bar(
            desc="training",
            total=self.run.total_steps,
            initial=self.run.progress.step,
            bar_format="{l_bar}{bar}| step {n_fmt}/{total_fmt}{postfix}, {remaining} left",
            miniters=1,
            smoothing=0.1,
            disable=self.run.is_finished,
        )
        self._bar = self.resources.enter_context(bar)
        self.resources.enter_context(logging_redirect_tqdm([logging.getLogger("tfnli")]))

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._speeds.append(logs["pairs_per_second"])
        loss, speed = self.run.progress.train_loss, statistics.harmonic_mean(self._speeds)
        self._bar.set_postfix_str(f"loss {loss:.3f}, {speed:.0f} pairs/s", refresh=False)
        self._bar.update()


class Curves(RunCallback):
    """Writes for TensorBoard. Keras's callback would count a resumed run's steps from 0."""

    def on_train_begin(self, logs: Any = None) -> None:
        self._writer = tf.summary.create_file_writer(str(self.run.config.folder / "tensorboard"))
        self.resources.callback(self._writer.close)
        # If a flush fails, TensorFlow leaves the writer as its thread's default for good.
        self._thread = self.resources.enter_context(ThreadPoolExecutor(1))
        self._plot({})

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._plot({f"train/{name}": value for name, value in logs.items()})

    def _plot(self, values: dict[str, float]) -> None:
        progress = self.run.progress
        new = [scores for scores in progress.evaluations[-1:] if scores["step"] == progress.step]
        values |= {f"eval/{name}": scores[name] for scores in new for name in ("accuracy", "loss")}

        def write() -> None:
            with self._writer.as_default(progress.step):  # which flushes at its end
                for name, value in values.items():
                    tf.summary.scalar(name, value)

        self._thread.submit(write).result()


class Checkpoints(RunCallback):
    """Saves when that is due, at each best evaluation, at the end, and on Ctrl-C or SIGTERM.

    `resumed_from` names the checkpoint that the run goes on from.
    """

    def __init__(self, run: Run, resumed_from: str | None) -> None:
        super().__init__(run)
        self._resumed = resumed_from is not None
        # The step in the last checkpoint, if that is there and whole.
        self._saved_step = run.progress.step if resumed_from == files.LAST_FILE else None
        self.interrupted = False

    def on_train_begin(self, logs: Any = None) -> None:
        # On resuming too: a kill may have come between a checkpoint and the files that follow it.
        if self._resumed or self.run.progress.is_at_best:
            self._save()
        self._signals = self.resources.enter_context(deferred_signals())

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress = self.run.progress
        self.interrupted = self.run.devices.sum_over_workers([len(self._signals)]) != [0]
        due = progress.step % self.run.config.checkpoint_steps == 0
        if due or self.interrupted or progress.is_at_best:
            self._save()
        if self.interrupted:
            logger.warning("saved at step %d; the same command resumes", progress.step)
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        if self._saved_step != self.run.progress.step:
            self._save()

    def _save(self) -> None:
        folder, progress = self.run.config.folder, self.run.progress
        if not self.run.devices.worker.is_chief:
            return
        if self._saved_step != progress.step:
            keep = self._saved_step is not None
            checkpoints.save(
                folder / files.LAST_FILE, self.model, self.run.updater, progress, keep=keep
            )
            self._saved_step = progress.step
        if progress.is_at_best:
            files.write_weights(self.model, folder / files.BEST_FILE)
        write_json(folder / METRICS_FILE, dataclasses.asdict(progress) | {"best": progress.best})
