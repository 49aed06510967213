"""Score a model on the rows that it does not train on, and calibrate it on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy import special

from tfnli.data import TextRow
from tfnli.layers.word_classifier import WordClassifier
from tfnli.models import networks
from tfnli.models.classifier import NLIClassifier
from tfnli.models.losses import cross_entropy
from tfnli.tasks.verify import DEFAULT_THRESHOLD
from tfnli.tasks.verify.calibration import UNCALIBRATED, fit_calibration
from tfnli.training.checkpoints import Progress
from tfnli.training.devices import Devices
from tfnli.training.examples import LABELS, Examples

# A grid, in steps of 2%, so that workers only have to add up their losses.
_TEMPERATURES = (2.0 ** (np.arange(-64, 129) / 32)).astype(np.float32)
_CERTAIN = 1e-7


class HeldOut(NamedTuple):
    """The eval pairs, and the answers of `Sets`. The user's count in `scores` if `are_eval`."""

    pairs: Examples | None
    answers: Sequence[TextRow]
    own_answers: Sequence[TextRow]
    are_eval: bool


class Scores(NamedTuple):
    """`loss` is that of the logits as they are; `temperature` would make the pairs' least."""

    accuracy: float
    loss: float
    temperature: float


class Validation:
    """Each worker scores its share; without `devices`, this process scores all.

    Pairs go through `network`, which is the model's or its top. Answers go through `verify`.
    """

    def __init__(
        self,
        model: NLIClassifier,
        network: keras.Model,
        held_out: HeldOut,
        batch_size: int,
        devices: Devices | None = None,
    ) -> None:
        self._model, self._held_out = model, held_out
        self._sum = devices.sum_over_workers if devices else list
        self._shard, self._shards = (
            (devices.worker.index, devices.worker.count) if devices else (0, 1)
        )
        self._batches: Any = []
        if held_out.pairs:
            self._batches = held_out.pairs.shortest_first(batch_size, self._shard, self._shards)
            spec = self._batches.element_spec[1]
            self._logits = tf.function(lambda b: networks.call(network, b), [spec], autograph=False)

        self._answers = [*held_out.answers, *held_out.own_answers]
        self._supported = np.array([row.supported for row in self._answers], bool)
        self._predictor = model.predictor() if self._answers else None
        heads = [part for part in network._flatten_layers() if isinstance(part, WordClassifier)]
        self._calibration = heads[0].calibration if heads else None
        self._supports, self._step = np.zeros(0), -1

    def scores(self, progress: Progress) -> Scores:
        """On the eval data, where an answer counts as one pair does."""
        count = right = 0.0
        by_temperature = np.zeros(len(_TEMPERATURES))
        for _, batch in self._batches:
            logits = tf.cast(self._logits(batch), tf.float32).numpy()
            allowed = self._model.classes.right[batch[LABELS].numpy()]
            count += len(logits)
            right += np.take_along_axis(allowed, logits.argmax(axis=1)[:, None], axis=1).sum()
            tempered = tf.constant(logits / _TEMPERATURES[:, None, None])
            by_temperature += np.sum(cross_entropy(tempered, allowed), axis=1)
        count, right, *sums = self._sum([count, right, *by_temperature])
        loss = sums[int(np.flatnonzero(_TEMPERATURES == 1)[0])]
        temperature = _TEMPERATURES[np.argmin(sums)] if count else self._model.temperature

        if self._held_out.are_eval:
            self.calibrate(progress)
            users = slice(len(self._held_out.answers))
            supports, supported = self._supports[users], self._supported[users]
            count += len(supports)
            right += np.sum((supports >= DEFAULT_THRESHOLD) == supported)
            loss -= np.log(np.where(supported, supports, 1 - supports)).sum()
        return Scores(float(right / count), float(loss / count), float(temperature))

    def calibrate(self, progress: Progress) -> None:
        """Fit the word output's calibration to the present weights, and note how well it does."""
        if not self._predictor or self._step == progress.step:
            return
        self._step, calibration = progress.step, self._calibration
        if calibration is not None:
            # Each fit starts from the first calibration, or a few answers would count many times.
            progress.first_calibration = progress.first_calibration or calibration.numpy().tolist()
            calibration.assign(progress.first_calibration)
        supports, share = np.zeros(len(self._answers)), slice(self._shard, None, self._shards)
        results = self._predictor.verify_many(self._answers[share])
        supports[share] = [result.support for result in results]
        self._supports = np.clip(self._sum(supports.tolist()), _CERTAIN, 1 - _CERTAIN)
        if calibration is not None and np.isfinite(self._supports).all():
            first = progress.first_calibration or ()
            fitted = self._fitted(progress, first)
            calibration.assign(fitted)
            self._supports = _recalibrated(self._supports, first, fitted)
        if self._held_out.own_answers:
            own = slice(len(self._held_out.answers), None)
            passed, supported = self._supports[own] >= DEFAULT_THRESHOLD, self._supported[own]
            check = {
                "step": progress.step,
                "false_passed": float(np.mean(passed[~supported])),
                "true_rejected": float(np.mean(~passed[supported])),
            }
            earlier = [c for c in progress.verify_checks if c["step"] != progress.step]
            progress.verify_checks = [*earlier, check]

    def _fitted(self, progress: Progress, first: Sequence[float]) -> tuple[float, float]:
        """A model that came calibrated stays as strict with tfnli's answers as it was."""
        supports, supported = self._supports.tolist(), self._supported.tolist()
        if tuple(first) == UNCALIBRATED:
            return fit_calibration(supports, supported, first)
        users = len(self._held_out.answers)
        progress.first_supports = progress.first_supports or supports[users:]
        kept = list(zip(supports[users:], progress.first_supports, strict=False))
        return fit_calibration(supports[:users], supported[:users], first, kept)


def _recalibrated(supports: np.ndarray, old: Sequence[float], new: Sequence[float]) -> np.ndarray:
    """What `verify` would give under the `new` scale and shift of a `WordClassifier`."""
    wrong = (-special.logit(supports) - old[1]) / old[0]
    return np.clip(special.expit(-(new[0] * wrong + new[1])), _CERTAIN, 1 - _CERTAIN)
