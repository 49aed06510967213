import numpy as np
import pytest

from benchmarks.fair_test import running
from benchmarks.fair_test.arc_penalty import ArcPenalty
from benchmarks.fair_test.fitting import Fitter
from benchmarks.fair_test.grid import FAMILIES, SYSTEMS, TRIALS, Cell
from benchmarks.fair_test.heads import build_head
from benchmarks.fair_test.report import interval
from benchmarks.fair_test.results import read_results
from benchmarks.fair_test.states import STATE_DIM, shuffle_parses
from tfnli.augmentation import CONSTRUCTIONS
from tfnli.data import Pair
from tfnli.errors import UserError

# "cats chase dogs", twice, and then with the nouns swapped.
PARSES = {
    "heads": np.array([[1, -1, 1, 4, -1, 4, -1]] * 2, "int32"),
    "sentence_ids": np.array([[1, 1, 1, 2, 2, 2, 0]] * 2, "int32"),
    "word_ids": np.array([[1, 2, 3, 1, 2, 3, 0], [1, 2, 3, 3, 2, 1, 0]], "int32"),
    "relation_ids": np.array([[1, 2, 3, 1, 2, 3, 0]] * 2, "int32"),
}


def test_each_default_construction_is_in_one_family():
    assert sorted(sum(FAMILIES.values(), ())) == sorted(CONSTRUCTIONS)


def test_a_shuffled_parse_is_the_same_labelled_tree_over_other_words():
    def arcs(parses):
        relations, sentences = parses["relation_ids"][0], parses["sentence_ids"][0]
        return sorted(
            (sentences[word], relations[word], sentences[head], relations[head])
            for word, head in enumerate(parses["heads"][0])
            if head >= 0
        )

    shuffled = shuffle_parses(PARSES, seed=0)
    assert arcs(shuffled) == arcs(PARSES) and (shuffled["heads"] != PARSES["heads"]).any()


def test_only_an_arc_that_the_premise_lacks_is_penalised():
    layer = ArcPenalty()
    assert not layer(*PARSES.values()).numpy().any()
    layer.price.assign(1.0)
    assert layer(*PARSES.values()).numpy().tolist() == [0, -5]  # 10 σ(0)


@pytest.mark.parametrize("name", sorted({x.head for x in (SYSTEMS | TRIALS).values()}))
def test_the_heads_that_are_compared_have_about_the_same_size(name):
    weights = build_head(name).count_params()
    assert weights <= 1 if name in ("nothing", "threshold") else 7500 < weights < 9000


def test_an_interval_covers_the_spread_of_the_pairs_and_of_the_seeds():
    by_pair = np.tile([-1.0, 1.0], (5, 200))  # a standard error of 1 / √400
    assert interval(by_pair) == pytest.approx((-0.098, 0.098), abs=0.01)
    low, high = interval(np.tile(np.arange(5.0)[:, None], 400))
    assert low < 1.1 and high > 2.9


def test_a_cell_never_trains_on_what_it_is_scored_on_and_is_run_once(tmp_path, monkeypatch):
    names = [*FAMILIES, "mnli_train", "mnli_dev", "hans"]
    sets = {n: [Pair(n, "h", label) for label in ("entailment", "neutral") * 4] for n in names}
    arrays = {name: np.tile(values, (36, 1)) for name, values in PARSES.items()}
    arrays |= {
        "overlaps": np.ones((72, 7), "int32"),
        "states": np.random.default_rng(0).normal(size=(72, 7, STATE_DIM)).astype("float32"),
        "log_odds": np.zeros(72, "float32"),
    }
    trained, weights = [], []

    def fit(self, arrays, rows, seed, fit=Fitter.fit):
        fit(self, arrays, rows, seed)
        trained.append({names[row // 8] for row in rows})
        weights.append(np.concatenate([w.ravel() for w in self.model.get_weights()]))

    monkeypatch.setattr(running, "frozen_arrays", lambda backbone, pairs: arrays)
    monkeypatch.setattr(Fitter, "fit", fit)
    places = ("weak", "roles", 0), ("weak", "roles", 1), ("strong", "roles", 0)
    cells, path = [Cell("overlap", *place) for place in places], tmp_path / "results.csv"
    running.run_cells(cells, sets, path)
    running.run_cells(cells, sets, path)
    assert trained == [{*FAMILIES, "mnli_train"} - {"roles"}] * 3
    assert (weights[0] == weights[2]).all() and (weights[0] != weights[1]).any()
    assert [len(result.right) for result in read_results(path).values()] == [8] * 3
    with pytest.raises(UserError, match="made from other pairs"):
        running.run_cells(cells, sets | {"hans": []}, path)
