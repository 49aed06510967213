"""The loss of each pair: its label, discounted by a bias model, and the starting model's answer."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from scipy import special

from tfnli.training.config import Robustness
from tfnli.training.examples import TARGETS
from tfnli.training.spool import Spool

_BIAS = "bias_logits"  # (batch, classes), added to the model's before the label's loss
_LABEL_WEIGHTS = "label_weights"  # (batch, 1)
_TEACHER = "teacher"  # (batch, classes): softened probabilities, times their weight
_SOFTENING = 2.0  # a checkpoint is nearly certain of the pairs that it was trained on


def losses(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Cross-entropy of each pair, against the total probability of the classes that are right."""
    right = tf.where(targets > 0, logits, logits.dtype.min)
    return tf.reduce_logsumexp(logits, axis=-1) - tf.reduce_logsumexp(right, axis=-1)


def training_losses(logits: tf.Tensor, batch: Mapping[str, tf.Tensor]) -> tf.Tensor:
    """`losses`, changed by whichever of the arrays of `loss_terms` the batch holds."""
    total = losses(logits + batch[_BIAS] if _BIAS in batch else logits, batch[TARGETS])
    if _LABEL_WEIGHTS in batch:
        total *= batch[_LABEL_WEIGHTS][:, 0]
    if _TEACHER in batch:
        # Kullback-Leibler divergence, scaled as Hinton et al. (2015) advise.
        teacher, student = batch[_TEACHER], tf.nn.log_softmax(logits / _SOFTENING)
        normalised = tf.math.divide_no_nan(teacher, tf.reduce_sum(teacher, -1, keepdims=True))
        divergence = tf.math.xlogy(teacher, normalised) - teacher * student
        total += _SOFTENING**2 * tf.reduce_sum(divergence, axis=-1)
    return total


def loss_terms(
    settings: Robustness, pairs: Spool, targets: np.ndarray, teacher_logits: np.ndarray | None
) -> dict[str, np.ndarray]:
    """The arrays that `training_losses` reads, one row a pair. Augmented pairs get a plain loss."""
    given = slice(pairs.num_given)
    terms: dict[str, np.ndarray] = {_LABEL_WEIGHTS: np.ones((len(targets), 1), np.float32)}
    if settings.debias != "none":
        from tfnli.training.bias_models import bias_log_probabilities  # scikit-learn loads slowly

        bias = bias_log_probabilities(pairs.given(), targets[given], settings.bias_model)
        if settings.debias == "product_of_experts":
            terms[_BIAS] = np.zeros(targets.shape, np.float32)
            terms[_BIAS][given] = bias
        else:
            missed = 1 - (np.exp(bias) * targets[given]).sum(axis=1, keepdims=True)
            terms[_LABEL_WEIGHTS][given] = missed / missed.mean()
    if teacher_logits is not None:
        terms[_LABEL_WEIGHTS][given] *= 1 - settings.distillation
        terms[_TEACHER] = np.zeros(targets.shape, np.float32)
        softened = special.softmax(teacher_logits / _SOFTENING, axis=1)
        terms[_TEACHER][given] = settings.distillation * softened
    return terms
