"""The pairs of the fair test: six families of constructions, and samples of MNLI and HANS."""

import itertools
import random
from collections.abc import Iterable
from pathlib import Path

from benchmarks.fair_test.grid import FAMILIES
from tfnli.augmentation import augment
from tfnli.data import Pair, read_labelled

PAIRS_PER_FAMILY = 400
MNLI_PAIRS = 400
HANS_PAIRS_PER_SUBCASE = 10
MAX_WORDS = 36  # in both sentences together, split at spaces
_SOURCE_PAIRS = 2000  # of each of MNLI and SNLI
_CANDIDATES = 6000


def read_sets(data: Path) -> dict[str, list[Pair]]:
    """Each family, half of it entailed; then `mnli_train`, `mnli_dev` and `hans`."""
    mnli = read_labelled(data / "mnli/train.jsonl.gz", limit=_SOURCE_PAIRS)
    snli = read_labelled(data / "snli/train.jsonl.gz", limit=_SOURCE_PAIRS)
    made = _short(augment(mnli + snli, _CANDIDATES, seed=0))
    sets = {name: _balanced(made, constructions) for name, constructions in FAMILIES.items()}
    sets["mnli_train"] = _short(mnli)[:MNLI_PAIRS]
    dev = _short(read_labelled(data / "mnli/dev_matched.jsonl.gz"))
    sets["mnli_dev"] = random.Random(0).sample(dev, MNLI_PAIRS)
    hans = read_labelled(data / "hans/heuristics_evaluation_set.txt")
    subcases = itertools.groupby(hans, lambda pair: pair.fields["subcase"])
    sets["hans"] = [
        pair for _, pairs in subcases for pair in itertools.islice(pairs, HANS_PAIRS_PER_SUBCASE)
    ]
    return sets


def _short(pairs: Iterable[Pair]) -> list[Pair]:
    return [p for p in pairs if len(f"{p.premise} {p.hypothesis}".split()) <= MAX_WORDS]


def _balanced(made: list[Pair], constructions: tuple[str, ...]) -> list[Pair]:
    """A family's first pairs, with both labels equally often in each construction."""
    family = [pair for pair in made if pair.fields["construction"] in constructions]
    waiting: dict[tuple[str, bool], list[Pair]] = {}
    chosen: list[Pair] = []
    for pair in family:
        name, entailed = pair.fields["construction"], pair.label == "entailment"
        if twins := waiting.get((name, not entailed)):
            chosen += [twins.pop(), pair]
        else:
            waiting.setdefault((name, entailed), []).append(pair)
    return chosen[:PAIRS_PER_FAMILY]
