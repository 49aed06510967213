import json

import pytest

from tfnli.data import Pair, canonical_label, label_set, matching_classes
from tfnli.errors import UserError

E, N, C, NOT = "entailment", "neutral", "contradiction", "non-entailment"


@pytest.fixture
def read_labels(save, triples):
    def read_labels(values, name="pairs.jsonl", **options):
        rows = [json.dumps({"premise": "a", "hypothesis": "b", "label": x}) for x in values]
        return [row[2] for row in triples(save("\n".join(rows), name), **options)]

    return read_labels


def labelled(*labels):
    return [Pair("a", "b", label, place=f"line {n}") for n, label in enumerate(labels, 1)]


def test_known_spellings_become_canonical_and_others_stay():
    names = [
        "ENTAILMENT",
        "Not_Entailment",
        "Neutral.",
        "ｎｅｕｔｒａｌ",
        "LABEL_0",
        "positive",
        "c",
    ]
    assert [canonical_label(name) for name in names] == [E, NOT, N, N, "LABEL_0", "positive", "c"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["-", -1, "-1", -1.0, "", None, " Neutral "], [None] * 6 + [N]),
        (["neutral"] * 500 + ["entails"], [NOT] * 500 + [E]),
        (["neutral", "entails", "contradicts"], [N, E, C]),
        (["neutral", "entailment"], [N, E]),
        (["neutral", "neutral"], [N, N]),
        ([None, "negative", "positive", "neutral"], [None, C, E, N]),
        (["positive", "negative"], ["positive", "negative"]),
        (["positive", "neutral", "mixed"], ["positive", N, "mixed"]),
        (["c", "e"], [C, E]),
        (["c", "a"], ["c", "a"]),
        ([True, False], ["true", "false"]),
    ],
)
def test_a_label_is_read_in_the_light_of_the_others(values, expected, read_labels):
    assert read_labels(values) == expected


def test_a_file_named_after_its_set_needs_no_other_evidence(read_labels):
    assert read_labels(["neutral"], "scitail_dev.jsonl") == [NOT]
    assert read_labels(["negative"], "dialogue_nli_dev.jsonl") == [C]


def test_a_late_label_that_overturns_earlier_ones_is_an_error_whose_fix_works(read_labels):
    values = ["entails", *["neutral"] * 10_001, "contradicts"]
    with pytest.raises(UserError, match=r"line 10003.*'neutral' above it") as error:
        read_labels(values)
    names = str(error.value).rpartition("--label_names=")[2]
    assert read_labels(values, label_names=names)[-3:] == [N, N, C]


@pytest.mark.parametrize("value", [0, "2", 1.0, 0.5])
def test_a_bare_number_is_refused(value, read_labels):
    with pytest.raises(UserError, match=r"(?s)line 1: .*bare number.*--label_names"):
        read_labels([value])


@pytest.mark.parametrize(
    ("names", "values", "expected"),
    [
        (
            "Contradiction,entails,neutral",
            [0, "1", 2.0, -1, "not_entailment"],
            [C, E, N, None, NOT],
        ),
        ("1=entailment,-1=contradiction", [1, -1], [E, C]),
        ("yes=entailment,no=not_entailment", ["YES", "no"], [E, NOT]),
        ("positive,neutral,negative", ["neutral", "positive"], [N, "positive"]),
        ("1,2,3", [1, 3], ["1", "3"]),
    ],
)
def test_label_names_say_what_values_stand_for(names, values, expected, read_labels):
    assert read_labels(values, label_names=names.split(",")) == expected


def test_a_number_beyond_the_label_names_is_refused(read_labels):
    with pytest.raises(UserError, match="line 2: the label '2' is not among"):
        read_labels([1, 2], label_names=(E, NOT))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([C, None, N, E], (E, N, C)),
        ([NOT, E], (E, NOT)),
        ([C, E], (E, C)),
        (["non-paraphrase", "paraphrase"], ("paraphrase", "non-paraphrase")),
        (["relevant"] * 50 + ["irrelevant"], ("irrelevant", "relevant")),
        (["level2"] * 50 + ["level1"], ("level1", "level2")),
        (["A+", "A-"], ("A+", "A-")),
    ],
)
def test_classes_have_the_standard_order_or_are_sorted(labels, expected):
    assert label_set(labelled(*labels)) == expected


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([E, E, None], "at least two"),
        ([E, N, C, "nuetral"], "line 4: .*'nuetral'.*slip for 'neutral'"),
        (["Yes", "Yes", "yes", "no"], "'yes'.*slip for 'Yes'"),
        (["supports"] * 30 + ["refutes", "suports"], "slip for 'supports'"),
        ([E, N, NOT], "mixes label sets"),
        ([f"id{n}" for n in range(30)], "--label_column"),
    ],
)
def test_labels_that_cannot_be_meant_are_refused(labels, message):
    with pytest.raises(UserError, match=message):
        label_set(labelled(*labels))


def test_two_way_and_three_way_labels_match_across():
    assert matching_classes(NOT, (C, E, N)) == (True, False, True)
    assert matching_classes(N, (E, NOT)) == (False, True)
    assert matching_classes(N, (C, E, N)) == (False, False, True)
    assert matching_classes("paraphrase", (E, NOT)) == (False, False)
