"""Show how a run is going: a progress bar, and curves for TensorBoard."""

import collections
import contextlib
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm.contrib.logging import logging_redirect_tqdm

from tfnli.progress import progress_bar
from tfnli.training.checkpoints import Progress


class Reporting(keras.callbacks.Callback):
    """Counts the run's own steps, where Keras's callbacks would count a resumed run's from 0.

    Args:
        curves: the folder for TensorBoard, if this worker writes.
        resources: takes all that is to be closed. Keras calls no `on_train_end` after an error.
    """

    def __init__(
        self,
        progress: Progress,
        total_steps: int,
        curves: Path | None,
        resources: contextlib.ExitStack,
    ) -> None:
        super().__init__()
        self._progress, self._total_steps = progress, total_steps
        self._curves, self._resources = curves, resources
        self._totals = collections.deque([(progress.pairs, progress.seconds)], maxlen=20)

    def on_train_begin(self, logs: Any = None) -> None:
        bar = progress_bar(
            desc="training",
            total=self._total_steps,
            initial=self._progress.step,
            bar_format="{l_bar}{bar}| step {n_fmt}/{total_fmt}{postfix}, {remaining} left",
            miniters=1,
            smoothing=0.1,
            disable=self._progress.step >= self._total_steps,
        )
        self._bar = self._resources.enter_context(bar)
        self._resources.enter_context(logging_redirect_tqdm([logging.getLogger("tfnli")]))
        if self._curves:
            self._writer = tf.summary.create_file_writer(str(self._curves))
            self._resources.callback(self._writer.close)
            # If a flush fails, TensorFlow leaves the writer as its thread's default for good.
            self._thread = self._resources.enter_context(ThreadPoolExecutor(1))
            self._thread.submit(self._plot, {}).result()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._totals.append((self._progress.pairs, self._progress.seconds))
        pairs, seconds = np.subtract(self._totals[-1], self._totals[0])  # batches differ in size
        loss, speed = self._progress.train_loss, pairs / seconds
        self._bar.set_postfix_str(f"loss {loss:.3f}, {speed:.0f} pairs/s", refresh=False)
        self._bar.update()
        if self._curves:
            self._thread.submit(self._plot, logs).result()

    def _plot(self, logs: dict[str, float]) -> None:
        step = self._progress.step
        values = {f"train/{name}": value for name, value in logs.items()}
        for scores in self._progress.evaluations[-1:]:
            if scores["step"] == step:
                values |= {f"eval/{name}": scores[name] for name in ("accuracy", "loss")}
        with tf.device("CPU:0"), self._writer.as_default(step):  # which flushes at its end
            for name, value in values.items():
                tf.summary.scalar(name, value)
