"""How the presets' recipe puts a teacher's doubts among a pair's marks."""

import importlib
import json
from pathlib import Path
from random import Random

import pytest

from tfnli.data import Pair
from tfnli.tasks.verify.marks import ANY, MARKS_FIELD, SUPPORTED, WRONG, Mark, marks_of


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "trainers/presets")
    return importlib.import_module


def test_a_word_keeps_its_mark_and_only_a_pair_without_a_label_takes_the_teachers(recipe, tmp_path):
    texts = "It is red.", "A: So blue"
    cache = tmp_path / "doubts.jsonl"
    cache.write_text(json.dumps([*texts, [[0, 1, 9000], [3, 5, 100], [6, 10, 7000]]]) + "\n")
    own = [Mark(3, 10, SUPPORTED, 1, WRONG), Mark(6, 10, WRONG, 1, WRONG)]
    pairs = [
        Pair(*texts, "contradiction", {MARKS_FIELD: own}),
        Pair(*texts, None, {MARKS_FIELD: [Mark(3, 10, ANY, 0, 0)]}),
        Pair(*texts, None, {MARKS_FIELD: [Mark(3, 5, ANY, 0, 0)]}),
        Pair("It is red.", "It is old.", "neutral"),
    ]
    marked, false, true, plain = recipe("distillation").with_doubts(pairs, cache)
    words = [Mark(3, 5, SUPPORTED, 1, WRONG, 100), Mark(6, 10, WRONG, 1, WRONG, 7000)]
    assert marks_of(marked) == own + words
    assert [p.label for p in (marked, false, true)] == [
        "contradiction",
        "non-entailment",
        "entailment",
    ]
    assert plain == pairs[-1]


def test_a_shaken_source_loses_a_sentence_or_exchanges_two_of_a_kind(recipe):
    sentences = ["Ask Ada for 2.50 euros.", "Tell Boris at 14:30.", "Then go."]
    source = " ".join(sentences)
    assert {recipe("twins").shaken(Random(seed), source) for seed in range(60)} == {
        "Ask Boris for 2.50 euros. Tell Ada at 14:30. Then go.",
        "Ask Ada for 14:30 euros. Tell Boris at 2.50. Then go.",
        *(source.replace(sentence, "").replace("  ", " ").strip() for sentence in sentences),
    }
