"""The one loss, of `fit` and `tfnli train`: each pair's label and, with a word output, its words.

Besides the network's inputs, a batch's features may hold any of the terms that are named below.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from tfnli.data import Pair
from tfnli.models.networks import WORD_LOGITS
from tfnli.tasks.verify.marks import (
    ANY,
    CONTRADICTED,
    FULL_DOUBT,
    MARKS_FIELD,
    WORD_LABELS,
    WRONG,
    Mark,
    marks_of,
)

Tensors = Mapping[str, tf.Tensor]

BIAS_LOGITS = "bias_logits"  # (batch, classes), added to the model's before the label's loss
LABEL_WEIGHTS = "label_weights"  # (batch,)
TEACHER = "teacher"  # (batch, classes): softened probabilities, times their weight
SOFT_LABELS = "soft_labels"  # (batch, classes): zeros for a pair that has none
WORD_TARGETS = "word_targets"  # (batch, words, 4): a `Mark`'s fields from `allowed` on

SOFT_LABEL_FIELD = "tfnli_soft_label"  # a pair's probabilities by label, learned in place of it
WORD_FEATURES = ("sentence_ids", "word_starts", "word_ends")  # what `word_targets` reads
SOFTENING = 2.0  # a checkpoint is nearly certain of the pairs that it was trained on

_HYPOTHESIS = 2
_BITS = 2 ** np.arange(len(WORD_LABELS), dtype=np.int32)
_IMPOSSIBLE = -1e4
_MARKED_WEIGHT, _UNMARKED_WEIGHT = 2.0, 0.2  # a pair's label says little about its words
_WEIGHT_OF_WRONG_WORDS = 3.0  # they are few, and they are what a user is shown
_WEIGHT_WITHOUT_DOUBT = 0.1  # of a word that teacher and student both think fine


def cross_entropy(logits: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """For each pair, minus the log of the total probability of the classes that are `right`."""
    allowed = tf.where(right, logits, logits.dtype.min)
    return tf.reduce_logsumexp(logits, axis=-1) - tf.reduce_logsumexp(allowed, axis=-1)


def label_losses(logits: tf.Tensor, right: tf.Tensor, terms: Tensors) -> tf.Tensor:
    """`cross_entropy`, changed by whichever `terms` there are."""
    losses = cross_entropy(logits + terms.get(BIAS_LOGITS, 0.0), right)
    losses *= terms.get(LABEL_WEIGHTS, 1.0)
    if SOFT_LABELS in terms:
        soft = -tf.reduce_sum(terms[SOFT_LABELS] * tf.nn.log_softmax(logits), axis=-1)
        losses = tf.where(tf.reduce_any(terms[SOFT_LABELS] > 0, axis=-1), soft, losses)
    if TEACHER in terms:
        # Kullback-Leibler divergence, scaled as Hinton et al. (2015) advise.
        teacher, student = terms[TEACHER], tf.nn.log_softmax(logits / SOFTENING)
        normalised = tf.math.divide_no_nan(teacher, tf.reduce_sum(teacher, -1, keepdims=True))
        divergence = tf.math.xlogy(teacher, normalised) - teacher * student
        losses += SOFTENING**2 * tf.reduce_sum(divergence, axis=-1)
    return losses


def word_term(outputs: Tensors, implied: tf.Tensor, features: Tensors) -> tf.Tensor:
    """What a word output adds to each pair's loss, or 0 if there is none.

    Args:
        implied: `(batch, 3)`, what its label says of each word of a pair that has no marks.
    """
    if WORD_LOGITS not in outputs:
        return tf.zeros(tf.shape(implied)[0])
    in_hypothesis = features["sentence_ids"][..., None] == _HYPOTHESIS
    undoubted = tf.pad(implied, [[0, 0], [0, 1]])
    by_label = tf.where(in_hypothesis, undoubted[:, None, :], 0)  # (batch, words, 4)
    own = features.get(WORD_TARGETS, tf.zeros_like(by_label))
    is_marked = tf.reduce_any(own > 0, axis=[1, 2])
    targets = tf.where(is_marked[:, None, None], own, by_label)
    weights = tf.where(is_marked, _MARKED_WEIGHT, _UNMARKED_WEIGHT)
    return weights * word_losses(tf.cast(outputs[WORD_LOGITS], tf.float32), targets)


def word_losses(word_logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """For each pair, the sum of its words' mean loss, its sentences', and its teacher's.

    A sentence is as wrong as its worst word, so a false one teaches even without spans.
    """
    allowed, sentences, needed, doubts = tf.unstack(targets, 4, axis=-1)  # each (batch, words)
    log_probabilities = tf.nn.log_softmax(word_logits)

    weights = tf.cast((allowed > 0) & (allowed < ANY), tf.float32)
    weights *= tf.where(tf.bitwise.bitwise_or(allowed, WRONG) == WRONG, _WEIGHT_OF_WRONG_WORDS, 1.0)
    of_words = -_log_total(log_probabilities, tf.where(allowed > 0, allowed, ANY))

    # Each word stands for its share of its sentence, so that XLA need not count the sentences.
    mates = sentences[:, :, None] == sentences[:, None, :]  # (batch, words, words)
    parts = tf.cast(sentences > 0, tf.float32) / tf.reduce_sum(tf.cast(mates, tf.float32), axis=-1)
    sought = tf.where(needed == CONTRADICTED, CONTRADICTED, WRONG)
    log_odds = _log_odds(log_probabilities, sought)
    shares = tf.nn.softmax(tf.where(mates, 2 * log_odds[:, None, :], _IMPOSSIBLE))
    worst = tf.reduce_sum(shares * log_odds[:, None, :], axis=-1)  # a soft maximum
    is_false = tf.reduce_any(mates & (needed[:, None, :] > 0), axis=-1)
    of_sentences = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(is_false, tf.float32), worst)
    of_teacher = _distillation_losses(log_probabilities, doubts)
    return _mean(of_words, weights) + _mean(of_sentences, parts) + of_teacher


def _distillation_losses(log_probabilities: tf.Tensor, doubts: tf.Tensor) -> tf.Tensor:
    """The divergence from a teacher's doubts, mostly at the words that either model doubts."""
    teacher = tf.cast(doubts, tf.float32) / FULL_DOUBT
    student = _log_odds(log_probabilities, WRONG) / SOFTENING
    divergence = tf.nn.sigmoid_cross_entropy_with_logits(teacher, student)
    divergence += tf.math.xlogy(teacher, teacher) + tf.math.xlogy(1 - teacher, 1 - teacher)
    weights = _WEIGHT_WITHOUT_DOUBT + tf.maximum(teacher, tf.stop_gradient(tf.sigmoid(student)))
    return SOFTENING**2 * _mean(divergence, tf.where(doubts > 0, weights, 0.0))


def _log_odds(log_probabilities: tf.Tensor, classes: tf.Tensor | int) -> tf.Tensor:
    return _log_total(log_probabilities, classes) - _log_total(log_probabilities, ANY - classes)


def _log_total(log_probabilities: tf.Tensor, classes: tf.Tensor | int) -> tf.Tensor:
    """The log of the total probability of a set of classes, which is given as bits."""
    chosen = tf.bitwise.bitwise_and(tf.expand_dims(classes, -1), _BITS) > 0
    return tf.reduce_logsumexp(tf.where(chosen, log_probabilities, _IMPOSSIBLE), axis=-1)


def _mean(values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    total = tf.reduce_sum(values * weights, axis=-1)
    return tf.math.divide_no_nan(total, tf.reduce_sum(weights, axis=-1))


def soft_label(pair: Pair, labels: Sequence[str]) -> list[float]:
    """The pair's row of `SOFT_LABELS`."""
    probabilities = pair.fields.get(SOFT_LABEL_FIELD)
    return [probabilities[label] if probabilities else 0.0 for label in labels]


def marks_table(pairs: Sequence[Pair]) -> np.ndarray:
    """`(pairs, marks, 6)`: each pair's own marks, with their offsets in bytes, then zeros."""
    rows = [_in_bytes(pair) if MARKS_FIELD in pair.fields else [] for pair in pairs]
    table = np.zeros((len(rows), max([1, *map(len, rows)]), len(Mark._fields)), np.int32)
    for index, marks in enumerate(rows):
        if marks:
            table[index, : len(marks)] = marks
    return table


def _in_bytes(pair: Pair) -> list[Mark]:
    def offset(place: int) -> int:
        return len(pair.hypothesis[:place].encode(errors="replace"))

    untouched = Mark(0, len(pair.hypothesis), ANY, 0, 0)  # such a word teaches nothing
    marks = [untouched, *marks_of(pair)]
    return [mark._replace(start=offset(mark.start), end=offset(mark.end)) for mark in marks]


def word_targets(marks: tf.Tensor, features: Tensors) -> tf.Tensor:
    """`WORD_TARGETS` from a `marks_table`: each word takes the last mark that touches it."""
    sides, starts, ends = (features[name][:, None, :] for name in WORD_FEATURES)
    touched = (sides == _HYPOTHESIS) & (starts < marks[..., 1:2]) & (ends > marks[..., 0:1])
    numbers = tf.range(1, tf.shape(marks)[1] + 1)[:, None]
    last = tf.reduce_max(tf.where(touched, numbers, 0), axis=1)  # (batch, words); 0 for none
    return tf.gather(tf.pad(marks[..., 2:], [[0, 0], [1, 0], [0, 0]]), last, batch_dims=1)
