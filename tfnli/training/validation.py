"""Score the network on the eval pairs during training, and find the temperature that suits it."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfnli.models.signatures import call
from tfnli.training.batches import sorted_batches
from tfnli.training.cluster import ALONE
from tfnli.training.devices import Devices
from tfnli.training.examples import TARGETS, Examples
from tfnli.training.objective import losses

# A grid, in steps of 2%, so that workers only have to add up their losses.
_TEMPERATURES = (2.0 ** (np.arange(-64, 129) / 32)).astype(np.float32)


class Scores(NamedTuple):
    """`loss` is that of the logits as they are; `temperature` would make it least."""

    accuracy: float
    loss: float
    temperature: float


class Validation:
    """Each worker scores its share of `examples`; without `devices`, this process scores all."""

    def __init__(
        self,
        network: keras.Model,
        examples: Examples,
        batch_size: int,
        devices: Devices | None = None,
    ) -> None:
        self._sum = devices.sum_over_workers if devices else list
        self._batches = sorted_batches(examples, batch_size, devices.worker if devices else ALONE)
        spec = self._batches.element_spec[1]
        self._logits = tf.function(lambda batch: call(network, batch), [spec], autograph=False)

    def __call__(self) -> Scores:
        pairs = right = 0.0
        by_temperature = np.zeros(len(_TEMPERATURES))
        for _, batch in self._batches:
            logits, targets = self._logits(batch), batch[TARGETS]
            pairs += len(logits)
            right += float(tf.reduce_sum(tf.gather(targets, tf.argmax(logits, -1), batch_dims=1)))
            by_temperature += np.sum(losses(logits / _TEMPERATURES[:, None, None], targets), axis=1)
        pairs, right, *sums = self._sum([pairs, right, *by_temperature])
        loss = sums[int(np.flatnonzero(_TEMPERATURES == 1)[0])]
        return Scores(right / pairs, float(loss / pairs), float(_TEMPERATURES[np.argmin(sums)]))
