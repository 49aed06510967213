"""What `robust-base` thinks of each word of a pair, for `robust` to learn."""

import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import special

import tfnli
from tfnli.data import Pair
from tfnli.models.locate import locate
from tfnli.models.losses import SOFTENING
from tfnli.models.presets import WEIGHTS_FILE
from tfnli.tasks.scorer import WORDS_SIGNATURE_NAME
from tfnli.tasks.verify.marks import FULL_DOUBT, MARKS_FIELD, marks_of
from tfnli.tasks.verify.scoring import in_characters
from tfnli.weights import read_arrays

TEACHER = "robust-base"
_PAIRS_AT_ONCE = 240

Doubts = list[tuple[int, int, int]]  # each word's start and end, and a `Mark`'s `doubt`


def with_doubts(pairs: Sequence[Pair], cache: Path) -> Iterator[Pair]:
    """The pairs. Those with marks get one more for each word, from `cache` if it has them."""
    cache.touch()
    known = _cached(cache)
    if missing := [p.texts for p in pairs if MARKS_FIELD in p.fields and p.texts not in known]:
        _answer(missing, cache)
        known = _cached(cache)
    return (_doubted(p, known[p.texts]) if MARKS_FIELD in p.fields else p for p in pairs)


def _doubted(pair: Pair, doubts: Doubts) -> Pair:
    """A word keeps what its last mark says. A pair without a label gets the teacher's."""
    own, words = marks_of(pair), []
    for start, end, doubt in doubts:
        if touching := [mark for mark in own if mark.start < end and mark.end > start]:
            words.append(touching[-1]._replace(start=start, end=end, doubt=doubt))
    is_false = any(2 * word.doubt > FULL_DOUBT for word in words)
    label = pair.label or ("non-entailment" if is_false else "entailment")
    return Pair(*pair.texts, label, {MARKS_FIELD: own + words})


def _cached(cache: Path) -> dict[tuple[str, str], Doubts]:
    rows = map(json.loads, cache.read_text("utf-8").splitlines())
    return {(premise, hypothesis): doubts for premise, hypothesis, doubts in rows}


def _answer(pairs: list[tuple[str, str]], cache: Path) -> None:
    teacher, waiting = tfnli.load(TEACHER), iter(pairs)
    arrays, _ = read_arrays(locate(TEACHER).folder / WEIGHTS_FILE)
    scale, shift = arrays["word_classifier/calibration"].astype(float)
    while some := list(itertools.islice(waiting, _PAIRS_AT_ONCE)):
        premises, hypotheses = zip(*some, strict=True)
        outputs = teacher.run_signature(
            WORDS_SIGNATURE_NAME, premise=premises, hypothesis=hypotheses
        )
        lines = []
        for (premise, hypothesis), output in zip(some, outputs, strict=True):
            real = output["word_ends"] > 0
            wrong = output["word_probabilities"][real, 1:3].sum(axis=1, dtype=float)
            log_odds = (special.logit(wrong.clip(1e-7, 1 - 1e-7)) - shift) / scale  # as in training
            doubts = np.ceil(FULL_DOUBT * special.expit(log_odds / SOFTENING)).astype(int)
            places = in_characters(
                hypothesis, output["word_starts"][real], output["word_ends"][real]
            )
            lines.append(json.dumps([premise, hypothesis, np.c_[*places, doubts].tolist()]) + "\n")
        with cache.open("a", encoding="utf-8") as file:
            file.write("".join(lines))
