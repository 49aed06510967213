"""Train one kind of head many times, with a single trace."""

import functools

import keras
import numpy as np
import tensorflow as tf

from benchmarks.fair_test.heads import build_head
from benchmarks.fair_test.states import Arrays

EPOCHS, BATCH_SIZE, LEARNING_RATE = 2, 64, 1e-2
_LENGTH_JITTER = 6  # words: batches hold pairs of similar length, but differ between epochs


class Fitter:
    """A head that can start again from any seed."""

    def __init__(self, name: str) -> None:
        self.model = model = build_head(name)
        self._first_values = functools.cache(functools.partial(_first_values, name))
        self._optimizer = optimizer = keras.optimizers.Adam(LEARNING_RATE)
        optimizer.build(model.trainable_weights)
        features = {
            n: tf.TensorSpec(tensor.shape, tensor.dtype) for n, tensor in model.input.items()
        }

        # Its shapes never change, so XLA compiles it once; op by op it would be much of a step.
        @tf.function(jit_compile=True, autograph=False)
        def update(gradients: list[tf.Tensor], rate: tf.Tensor) -> None:
            optimizer.learning_rate.assign(rate)
            optimizer.apply(gradients, model.trainable_weights)

        def step(batch: Arrays, entailed: tf.Tensor, rate: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                losses = tf.nn.sigmoid_cross_entropy_with_logits(
                    entailed, model(batch, training=True)
                )
                loss = tf.reduce_mean(losses) + sum(model.losses)
            gradients = tape.gradient(loss, model.trainable_weights)
            update([tf.convert_to_tensor(gradient) for gradient in gradients], rate)

        signature = [features, tf.TensorSpec([None]), tf.TensorSpec([])]
        self._step = tf.function(step, signature, autograph=False)
        self._log_odds = tf.function(lambda batch: model(batch), [features], autograph=False)

    def fit(self, arrays: Arrays, rows: np.ndarray, seed: int) -> None:
        """Start afresh, and train on `rows`. A seed gives every head the same batches."""
        for variable, value in zip(self.model.variables, self._first_values(seed), strict=True):
            variable.assign(value)
        for variable in self._optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        generator, batches = np.random.default_rng(seed), []
        for _ in range(EPOCHS if self.model.trainable_weights else 0):
            jitter = generator.uniform(0, _LENGTH_JITTER, len(rows))
            groups = _groups(rows[np.argsort(_lengths(arrays, rows) + jitter)])
            batches += [groups[index] for index in generator.permutation(len(groups))]
        for number, batch in enumerate(batches):
            rate = LEARNING_RATE * (1 - number / len(batches))
            self._step(self._take(arrays, batch), arrays["entailed"][batch].astype("f"), rate)

    def is_right(self, arrays: Arrays, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, whether the head tells rightly if it is entailed."""
        answers = np.zeros_like(arrays["entailed"])
        for batch in _groups(rows[np.argsort(_lengths(arrays, rows))]):
            answers[batch] = self._log_odds(self._take(arrays, batch)).numpy() > 0
        return (answers == arrays["entailed"])[rows]

    def _take(self, arrays: Arrays, rows: np.ndarray) -> Arrays:
        width = _lengths(arrays, rows).max()
        return {
            name: arrays[name][rows] if name == "log_odds" else arrays[name][rows, :width]
            for name in self.model.input
        }


def _first_values(name: str, seed: int) -> list[np.ndarray]:
    keras.utils.set_random_seed(seed)
    return [variable.numpy() for variable in build_head(name).variables]


def _lengths(arrays: Arrays, rows: np.ndarray) -> np.ndarray:
    return np.count_nonzero(arrays["sentence_ids"][rows], axis=1)


def _groups(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BATCH_SIZE] for start in range(0, len(rows), BATCH_SIZE)]
