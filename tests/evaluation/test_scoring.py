import json
import random

import pytest

from tfnli.data import Pair
from tfnli.errors import UserError
from tfnli.evaluation import check_scorable, format_report, score

E, N, C, NOT = "entailment", "neutral", "contradiction", "non-entailment"
CLASSES = (C, E, N)


def gold(*labels, **columns):
    return [
        Pair("a", "b", label, {name: cells[n] for name, cells in columns.items()}, f"line {n + 1}")
        for n, label in enumerate(labels)
    ]


def table_rows(report):
    return [line.split() for line in format_report(report).splitlines()]


def test_scores_are_those_worked_out_by_hand():
    report = score(gold(E, E, E, N, C, None), [E, E, N, N, E, C], CLASSES)
    assert (report["accuracy"], report["examples"], report["unlabelled"]) == (0.6, 5, 1)
    assert report["confusion"] == {
        E: {E: 2, N: 1, C: 0},
        N: {E: 0, N: 1, C: 0},
        C: {E: 1, N: 0, C: 0},
    }
    assert report["labels"][N] == {"precision": 0.5, "recall": 1, "f1": 2 / 3, "examples": 1}
    assert report["macro_f1"] == pytest.approx((2 / 3 + 2 / 3 + 0) / 3)
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert [N, "50.0%", "100.0%", "66.7%", "1"] in table_rows(report)


def test_a_three_way_model_is_merged_for_a_two_way_set():
    report = score(gold(NOT, NOT, NOT, E), [N, C, E, E], CLASSES)
    assert report["confusion"] == {E: {E: 1, NOT: 0}, NOT: {E: 1, NOT: 2}}


def test_a_three_way_set_is_merged_for_a_two_way_model():
    report = score(gold(N, C, E, E), [NOT, NOT, NOT, E], (E, NOT))
    assert (report["accuracy"], report["merged"]) == (0.75, True)


def test_genre_is_sliced_by_default_and_other_columns_on_request():
    pairs = gold(E, E, E, genre=["news", "news", None], Logic=["a;b", "b", ""], id=[1, 2, 3])
    assert score(pairs, [E, N, E], CLASSES, slice_by=["logic"])["slices"] == {
        "genre": {
            "(none)": {"accuracy": 1, "examples": 1},
            "news": {"accuracy": 0.5, "examples": 2},
        },
        "Logic": {
            "(none)": {"accuracy": 1, "examples": 1},
            "a": {"accuracy": 1, "examples": 1},
            "b": {"accuracy": 0.5, "examples": 2},
        },
    }


def test_hans_gets_its_six_cells_and_subcases():
    heuristics = ["constituent", "lexical_overlap", "subsequence"] * 2
    pairs = gold(E, E, E, NOT, NOT, NOT, heuristic=heuristics, subcase=list("abcdef"))
    report = score(pairs, [E, E, N, E, C, E], CLASSES)
    assert set(report["slices"]) == {"heuristic", "label", "heuristic/label", "subcase"}
    assert report["slices"]["heuristic/label"][f"lexical_overlap/{NOT}"]["accuracy"] == 1
    rows = table_rows(report)
    assert [E, "100.0%", "100.0%", "0.0%", "66.7%"] in rows
    assert [NOT, "0.0%", "100.0%", "0.0%", "33.3%"] in rows
    assert ["e", "100.0%", "1"] in rows


@pytest.mark.parametrize(
    ("pairs", "slice_by", "message"),
    [
        (gold(None), (), "no labels"),
        (gold(E, "paraphrase"), (), "line 2: the label 'paraphrase' is none of the model's"),
        (gold(E, topic=["x"]), ["genre"], "no column 'genre'.*'topic'"),
    ],
)
def test_what_cannot_be_scored_is_refused_beforehand(pairs, slice_by, message):
    with pytest.raises(UserError, match=message):
        check_scorable(pairs, CLASSES, slice_by)


def test_constant_predictions_are_pointed_out_unless_they_are_right(caplog):
    (warning,) = score(gold(*[E, N, C] * 4), [N] * 12, CLASSES)["warnings"]
    assert "constant: 'neutral'" in warning
    assert warning in caplog.text
    assert score(gold(*[NOT] * 12), [N] * 12, CLASSES)["warnings"] == []


def test_a_better_label_order_is_named_with_its_score():
    predictions = [C, E, N] * 9 + [E, N, C]
    (warning,) = score(gold(*[E, N, C] * 10), predictions, CLASSES)["warnings"]
    assert "90.0% instead of 10.0%" in warning
    assert f"{C}, {E}, {N} meant {E}, {N}, {C}" in warning


def test_a_better_order_is_found_on_a_two_way_set():
    (warning,) = score(gold(*[E, NOT, NOT] * 20), [C, E, N] * 20, CLASSES)["warnings"]
    assert "100.0% instead of 33.3%" in warning


@pytest.mark.parametrize("size", [4, 12, 30, 100, 1000])
def test_guessing_raises_no_alarm_about_order(size):
    for seed in range(20):
        rng = random.Random(seed)
        report = score(gold(*rng.choices(CLASSES, k=size)), rng.choices(CLASSES, k=size), CLASSES)
        assert not any("order" in warning for warning in report["warnings"])


@pytest.mark.parametrize("entailed", [0, 100, 500])
def test_a_model_fooled_by_overlap_raises_no_alarm(entailed):
    labels = [E] * entailed + [NOT] * 500
    predictions = random.Random(0).choices(CLASSES, weights=(3, 95, 2), k=len(labels))
    assert score(gold(*labels), predictions, CLASSES)["warnings"] == []
