from collections import Counter

import pytest

from tfnli.data import read_labelled

SPLITS = ("train", "dev", "challenge")


@pytest.mark.parametrize(("name", "size"), [("train", 240), ("dev", 90)])
def test_every_construction_has_each_label_equally_often(name, size):
    pairs = read_labelled(f"sample:{name}")
    assert len({(pair.premise, pair.hypothesis) for pair in pairs}) == size
    counts = Counter((pair.fields["construction"], pair.label) for pair in pairs)
    for construction, _ in counts:
        labels = ("entailment", "neutral", "contradiction")
        assert len({counts[construction, label] for label in labels}) == 1


def test_the_splits_share_no_premise():
    splits = [{p.premise for p in read_labelled(f"sample:{n}")} for n in SPLITS]
    assert sum(map(len, splits)) == len(set.union(*splits))


def test_each_premise_of_the_challenge_set_has_one_hypothesis_of_each_kind():
    pairs = read_labelled("sample:challenge")
    assert set(Counter((pair.premise, pair.label) for pair in pairs).values()) == {1}
    assert Counter(pair.label for pair in pairs) == {"entailment": 213, "non-entailment": 213}
