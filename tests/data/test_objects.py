"""Rows that a Python program hands over."""

import collections
import itertools

import numpy as np
import pandas as pd
import pytest

from tfnli.data import ClaimOptions, Pair, ReadOptions, RowError, pairs_of, rows_of

PAIRS = [("It snowed.", "It was cold."), ("", " 007")]
COLUMNS = {"premise": ["It snowed.", ""], "hypothesis": ["It was cold.", " 007"]}
FRAME = pd.DataFrame(COLUMNS, index=[7, 3])
Named = collections.namedtuple("Named", "hypothesis premise")
TEXT, CLAIM = ("text",), ClaimOptions.roles

GIVEN = {
    "tuples": lambda: PAIRS,
    "generator": lambda: (list(pair) for pair in PAIRS),
    "columns": lambda: COLUMNS,
    "columns of arrays": lambda: {name: np.array(c, dtype="S") for name, c in COLUMNS.items()},
    "frame": lambda: FRAME,
    "other names": lambda: FRAME.set_axis(["Sentence 1", "sentence2"], axis=1).convert_dtypes(),
    "numbered frame": lambda: pd.DataFrame(PAIRS),
    "frame as dict": FRAME.to_dict,
    "records": lambda: FRAME.to_dict("records"),
    "structured array": FRAME.to_records,
    "itertuples": FRAME.itertuples,
    "iterrows": lambda: (row for _, row in FRAME.iterrows()),
    "named tuples": lambda: [Named(second, first) for first, second in PAIRS],
    "array": lambda: np.array(PAIRS),
    "series": lambda: pd.Series(PAIRS),
    "mixed": lambda: [Pair(*PAIRS[0]), PAIRS[1]],
}


@pytest.mark.parametrize("way", GIVEN)
def test_every_way_of_holding_pairs_gives_the_same_rows(way):
    assert [row.texts for row in rows_of(GIVEN[way]())] == PAIRS


def test_texts_come_from_a_column_and_never_from_its_name():
    texts = ["late", "broken"]
    frames = [pd.DataFrame({"id": [1, 2], "review": texts}), pd.DataFrame({"note": texts})]
    for given in [*frames, texts, np.array(texts), pd.Series(texts), {"text": texts}]:
        assert [row.texts for row in rows_of(given, TEXT)] == [("late",), ("broken",)]


def test_rows_are_taken_only_as_they_are_asked_for():
    numbers = itertools.count()
    assert next(rows_of((f"p{n}", "h") for n in numbers)).texts == ("p0", "h")
    assert next(numbers) == 1
    assert list(rows_of([])) == list(rows_of(FRAME[:0])) == []


@pytest.mark.parametrize(
    ("given", "roles", "message"),
    [
        ("one text", TEXT, "'one text' is not a list of texts"),
        (("a", "b"), ReadOptions.roles, "pair 0 is 'a'"),
        ([("a", "b"), ("c", None)], ReadOptions.roles, r"pair 1 is \('c', None\)"),
        (pd.Series(["a", np.nan], index=[4, 5]), TEXT, "index 5 is nan"),
        (FRAME.assign(premise=["a", np.nan]), ReadOptions.roles, "index 3: the premise .* empty"),
        (FRAME, TEXT, "no text column among 'premise', 'hypothesis'"),
        ([{"document": "d", "claim": "c"}, {"document": "d"}], CLAIM, "pair 1: no claim column"),
        ({"document": ["d", "e"], "claim": "c"}, CLAIM, "put a single row in a list"),
        ({"document": ["d"], "claim": ["c", "e"]}, CLAIM, "differ in length"),
        ([(["d", None], "c")], CLAIM, "pair 0: in chunk 1"),
    ],
)
def test_a_fault_names_its_row(given, roles, message):
    with pytest.raises(RowError, match=message):
        list(rows_of(given, roles))


def test_a_claim_may_have_chunks_and_a_question():
    given = [(["a", "b"], "c", "Why?"), {"document": "d", "claim": "c", "question": np.nan}]
    rows = [(row.texts, row.question) for row in rows_of(given, CLAIM)]
    assert rows == [((("a", "b"), "c"), "Why?"), (("d", "c"), None)]
    (row,) = rows_of([("d", "c", np.False_)], CLAIM, labelled=True)
    assert (row.question, row.supported) == (None, False)


def test_labels_are_read_as_in_a_file_and_a_pair_keeps_its_own():
    own = Pair("a", "b", "c", {"genre": "news"}, "line 2")
    pairs = list(pairs_of([own, ("a", "b", "ENTAILS"), ("a", "b", "contradicts"), ("a", "b")]))
    assert pairs[0] == own
    assert [pair.label for pair in pairs[1:]] == ["entailment", "contradiction", None]
    numbered = pairs_of(FRAME.assign(label=[1, 0]), ReadOptions(label_names=("no", "yes")))
    assert [pair.label for pair in numbered] == ["yes", "no"]
