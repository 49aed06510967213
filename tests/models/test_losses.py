"""The loss, against values worked out by hand."""

import numpy as np
import pytest
import tensorflow as tf

from tfnli.data import Pair
from tfnli.models import losses
from tfnli.models.classes import Classes
from tfnli.tasks.verify.marks import (
    ANY,
    CONTRADICTED,
    FINE,
    FULL_DOUBT,
    MARKS_FIELD,
    NO_CLAIM,
    SUPPORTED,
    WRONG,
    Mark,
)

CLASSES = Classes(["entailment", "neutral", "contradiction"])
# Supported, unsupported, contradicted, no claim. The odds of "wrong" are 1 : 4 and 4 : 1.
GOOD, BAD = [0.7, 0.1, 0.1, 0.1], [0.1, 0.2, 0.6, 0.1]


def logs(values):
    return tf.math.log(tf.constant(values, tf.float32))


def of_words(probabilities, targets):
    whole = [Mark(0, 0, *target)[2:] for target in targets]
    return float(losses.word_losses(logs([probabilities]), tf.constant([whole]))[0])


def test_non_entailment_is_the_sum_of_its_classes_and_a_soft_label_replaces_the_label():
    outputs, y = {"logits": logs([[0.5, 0.3, 0.2]] * 2)}, tf.constant([1, 3])
    np.testing.assert_allclose(CLASSES.losses(outputs, y, {}), -np.log([0.3, 0.5]), 1e-6)
    soft = {losses.SOFT_LABELS: tf.constant([[0.5, 0, 0.5], [0, 0, 0]])}
    np.testing.assert_allclose(CLASSES.losses(outputs, y, soft), -np.log([0.1**0.5, 0.5]), 1e-6)


@pytest.mark.parametrize(
    ("target", "of_word", "of_sentence"),
    [
        ((SUPPORTED, 1, 0), 0.1, 0.2),
        ((FINE, 1, 0), 0.2, 0.2),
        ((WRONG, 1, WRONG), 0.8, 0.8),
        ((CONTRADICTED, 1, CONTRADICTED), 0.6, 0.6),
        ((ANY, 1, WRONG), 1, 0.8),
        ((0, 0, 0), 1, 1),
    ],
)
def test_a_word_and_its_sentence_each_cost_the_log_of_what_is_allowed(target, of_word, of_sentence):
    assert of_words([BAD], [target]) == pytest.approx(-np.log(of_word * of_sentence), abs=1e-6)


def test_a_wrong_word_counts_three_times_and_each_sentence_once():
    targets = [(SUPPORTED, 1, 0), (SUPPORTED, 1, 0), (WRONG, 2, WRONG), (0, 0, 0)]
    words = -(2 * np.log(0.7) + 3 * np.log(0.2)) / 5
    sentences = -(np.log(0.8) + np.log(0.2)) / 2
    assert of_words([GOOD, GOOD, GOOD, BAD], targets) == pytest.approx(words + sentences, 1e-6)


def test_a_sentence_is_nearly_as_wrong_as_its_worst_word():
    worst = np.log(4) * (16 - 1 / 16) / (16 + 1 / 16)  # each word's share is its odds, squared
    expected = np.log1p(np.exp(-worst))
    assert of_words([GOOD, BAD], [(ANY, 1, WRONG)] * 2) == pytest.approx(expected, 1e-5)


def test_a_teachers_doubt_costs_its_divergence_and_most_at_doubtful_words():
    # Softened, the odds are 1 : 2 and 2 : 1.
    agreed = [(ANY, 0, 0, round(FULL_DOUBT * doubt)) for doubt in (1 / 3, 2 / 3)]
    assert of_words([GOOD, BAD], agreed) == pytest.approx(0, abs=1e-5)
    certain = [(ANY, 0, 0, FULL_DOUBT), agreed[1], (ANY, 0, 0)]
    share = 1.1 / (1.1 + 0.1 + 2 / 3)
    assert of_words([GOOD, BAD, BAD], certain) == pytest.approx(4 * np.log(3) * share, 1e-3)


def test_marks_reach_the_hypothesis_words_by_bytes_and_a_later_one_wins():
    marks = [(0, 6, SUPPORTED, 1, WRONG), (4, 6, WRONG, 1, WRONG), (0, 1, NO_CLAIM, 1, WRONG)]
    pairs = [Pair("Tea", "€ 5 no !", None, {MARKS_FIELD: marks}), Pair("Tea", "€ 5 no !")]
    features = {
        "sentence_ids": tf.constant([[1, 2, 2, 2, 2, 0]] * 2),
        "word_starts": tf.constant([[0, 0, 4, 6, 9, 0]] * 2),
        "word_ends": tf.constant([[3, 3, 5, 8, 10, 0]] * 2),
    }
    marked, plain = losses.word_targets(tf.constant(losses.marks_table(pairs)), features).numpy()
    assert marked[:, 0].tolist() == [0, NO_CLAIM, SUPPORTED, WRONG, ANY, 0]
    assert marked[:, 1].tolist() == [0, 1, 1, 1, 0, 0] and not plain.any()


def test_a_pair_without_marks_teaches_its_hypothesis_by_its_label_at_a_tenth_of_the_weight():
    features = {
        "sentence_ids": tf.constant([[1, 2]] * 3),
        losses.WORD_TARGETS: tf.constant(
            [[(0,) * 4, own] for own in [(SUPPORTED, 1, 0, 0), (0,) * 4, (ANY, 0, 0, 0)]]
        ),
    }
    outputs = {"word_logits": logs([[BAD, GOOD]] * 3)}
    term = tf.function(CLASSES.word_term, jit_compile=True)
    found = term(outputs, tf.constant([0, 0, 0]), features)
    np.testing.assert_allclose(found, -np.log(0.7 * 0.8) * np.array([2, 0.2, 0]), 1e-5)
