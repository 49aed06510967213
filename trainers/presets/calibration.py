"""Fit a preset's temperature, and the calibration of its word output, on dev sets."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import written
from public import is_for_tuning, ragtruth, read
from scipy import optimize, special
from written import Row

import tfnli
from tfnli.data import read_labelled
from tfnli.data.labels import matching_classes
from tfnli.models.presets import WEIGHTS_FILE
from tfnli.storage import staged
from tfnli.tasks.predictor import Predictor
from tfnli.tasks.verify.calibration import fit_calibration
from tfnli.weights import read_arrays, write_arrays

# Pairs unlike the training pairs, so that the temperature suits what people will ask.
PAIRS = {
    "mnli/dev_mismatched.jsonl.gz": 150,
    "grounding/vitaminc_dev.jsonl.gz": 150,
    "scitail/dev.jsonl.gz": 100,
    "rte/dev.tsv": 100,
    "dnli/dev.jsonl.gz": 100,
}
_PUBLIC_ANSWERS = 30  # true ones of each set, and as many false ones
_PUBLIC_WEIGHT = 5  # so that each of those sets counts about as much as each of our two files


def calibrate(preset: Path, data: Path) -> None:
    """Store both in a preset that has neither yet."""
    nli, path = tfnli.load(preset), preset / WEIGHTS_FILE
    arrays, metadata = read_arrays(path)
    temperature = _temperature(nli, data)
    own, public = list(written.answers("dev*")), list(_public_answers(data))
    supports = [found.support for found in nli.verify_many(own + public)]
    supported = [row["supported"] for row in own + public]
    counts = [1] * len(own) + [_PUBLIC_WEIGHT] * len(public)
    calibration = fit_calibration(np.repeat(supports, counts), np.repeat(supported, counts))
    arrays["word_classifier/calibration"] = np.array(calibration, np.float16)
    with staged(path) as staging:
        write_arrays(staging, arrays, metadata | {"temperature": repr(temperature)})
    print(f"temperature: {temperature:.2f}; words' scale and shift: {np.round(calibration, 2)}")


def _public_answers(data: Path) -> Iterator[Row]:
    """Long answers and summaries, whose errors are subtler than ours."""
    for rows in (
        ragtruth(data, "grounding/ragtruth_qa_train", held_out=True),
        _tuning_part(data, "grounding/summedits_dev"),
        _tuning_part(data, "qags/cnndm"),
    ):
        for truth in (True, False):
            alike = [row for row in rows if row["supported"] == truth]
            yield from random.Random(0).sample(alike, _PUBLIC_ANSWERS)


def _tuning_part(data: Path, name: str) -> list[Row]:
    return list(filter(is_for_tuning, read(data, name)))


def _temperature(nli: Predictor, data: Path) -> float:
    pairs = [p for name, n in PAIRS.items() for p in read_labelled(str(data / name), limit=n)]
    logits = np.log([list(found.probabilities.values()) for found in nli.predict_many(pairs)])
    right = np.array([matching_classes(pair.label, nli.labels) for pair in pairs])

    def loss(temperature: float) -> float:
        return -np.log((special.softmax(logits / temperature, axis=1) * right).sum(axis=1)).mean()

    return float(optimize.minimize_scalar(loss, bounds=(0.25, 8)).x)
