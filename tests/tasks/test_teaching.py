from collections import Counter

import pytest

from tfnli.data import TextRow
from tfnli.errors import UserError
from tfnli.tasks.classification import Question
from tfnli.tasks.teaching import eval_pairs, question_for, training_pairs


def rows(*labels):
    return [TextRow((f"t{n}",), {}, f"line {n}", label=label) for n, label in enumerate(labels)]


def test_labels_come_from_the_options_then_the_model_then_the_data():
    stored = Question({"b": "bees", "a": "", "c": ""}, "On {}.", none_label="other")
    assert question_for(rows("b_x", "a", "B X ", "no"), none_label="no").classes == (
        "a",
        "b_x",
        "no",
    )
    assert question_for(rows("A", "Other"), stored) == stored
    assert question_for(rows("a"), stored, labels=["a", "z"]).classes == ("a", "z")
    assert question_for(rows("a", "d"), stored).classes == ("b", "a", "c", "d", "other")
    assert question_for(rows("y", "x"), stored).classes == ("x", "y")


def test_labels_that_cannot_be_asked_about_are_refused():
    with pytest.raises(UserError, match=r"(?s)line 1: the label 'c' is none of.*none_label='c'"):
        question_for(rows("a", "c"), labels=["a", "b"])
    with pytest.raises(UserError, match="line 1: the label 'c'"):
        eval_pairs(rows("a", "c"), Question(["a", "b"]), seed=0)
    with pytest.raises(UserError, match="labels are numbers"):
        question_for(rows("0", "1"))
    assert question_for(rows("1", "5"), template="It gives {} stars.").classes == ("1", "5")


def test_a_labels_texts_meet_every_rival_and_a_none_row_entails_nothing():
    question, given = Question(list("abcde"), "{}", none_label="no"), rows("a", "A", "no")
    pairs = list(training_pairs(given, question, seed=1, negatives=2))
    of_a = Counter((pair.hypothesis, pair.label) for pair in pairs[:6])
    assert of_a == {("a", "entailment"): 2} | {(n, "non-entailment"): 1 for n in "bcde"}
    assert [pair.label for pair in pairs if pair.place == "line 2"] == ["non-entailment"] * 16
    assert pairs == list(training_pairs(given, question, seed=1, negatives=2))


@pytest.mark.parametrize(("size", "pairs"), [(2, 32), (200, 1_200), (2_000, 4_000)])
def test_only_a_few_rows_are_gone_through_more_than_once(size, pairs):
    given = iter(rows(*"ab" * (size // 2)))
    assert len(list(training_pairs(given, Question(["a", "b"]), seed=0, negatives=6))) == pairs
