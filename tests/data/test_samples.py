from collections import Counter

import pytest

from tfnli.data import read_labelled


@pytest.mark.parametrize(("name", "size"), [("train", 240), ("dev", 90)])
def test_every_construction_has_each_label_equally_often(name, size):
    pairs = read_labelled(f"sample:{name}")
    assert len({(pair.premise, pair.hypothesis) for pair in pairs}) == size
    counts = Counter((pair.fields["construction"], pair.label) for pair in pairs)
    for construction, _ in counts:
        labels = ("entailment", "neutral", "contradiction")
        assert len({counts[construction, label] for label in labels}) == 1


def test_the_splits_share_no_premise():
    train, dev = ({p.premise for p in read_labelled(f"sample:{n}")} for n in ("train", "dev"))
    assert not train & dev
