"""Fit the weights of tfnli/tasks/verify/calibration.py on the tuning part of verification.py.

    python -m benchmarks.verification_fit $DATA --cache=scored

An answer's logit is its weakest sentence's. Each task or domain counts alike within its set, and so
do true and false answers. With the cache of verification.py, this takes no model time.
"""

import argparse
import dataclasses
import random
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import optimize

from benchmarks.verification import SAMPLES, SETS, CachedModel, draw, figures
from tfnli.tasks.verify import calibration, labelled_claims
from tfnli.tasks.verify.verifying import plan

IMPORTANCE = {"cases": 2}
JOINED = 8


def with_checks(model, rows):
    """The rows that assert something, each with the checks of its sentences."""
    model.verify_many(rows, show_progress=True)
    for row, checks in zip(rows, plan(labelled_claims(rows)), strict=True):
        if claims := [check for check in checks if check.readings]:
            yield row | {"checks": claims}


def joined(rows):
    """Long answers made of short ones: all true, or with one false. Length must not excuse it."""
    chance, true = random.Random(0), [row for row in rows if row["supported"]]
    for row in rows:
        parts = [row, *chance.sample(true, JOINED - 1)]
        checks = [each for part in parts for each in part["checks"]]
        yield row | {"checks": [dataclasses.replace(each, company=len(checks)) for each in checks]}


class Answers:
    """One set as arrays."""

    def __init__(self, rows, answers):
        self.rows = rows
        self._signals = np.array([each.signals(answers) for row in rows for each in row["checks"]])
        self._starts = np.cumsum([0] + [len(row["checks"]) for row in rows[:-1]])
        self._signs = np.array([1 if row["supported"] else -1 for row in rows])
        strata = [(row["group"], row["supported"]) for row in rows]
        counts = Counter(strata)
        self._shares = [1 / counts[each] for each in strata]

    def logits(self, weights):
        return np.minimum.reduceat(self._signals @ weights, self._starts)

    def loss(self, weights):
        losses = np.logaddexp(0, -self._signs * self.logits(weights))
        return np.average(losses, weights=self._shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="holds cases/, grounding/ and qags/")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the scored pairs")
    parser.add_argument("--model", default="robust")
    arguments = parser.parse_args()
    model, sets = CachedModel(arguments.model, arguments.cache), {}
    for name in SETS:
        rows = draw(arguments.data, name, "tuning", SAMPLES["reduced"].get(name))
        sets[name] = Answers(list(with_checks(model, rows)), model.answers)
    sets["joined cases"] = Answers(list(joined(sets["cases"].rows)), model.answers)

    def loss(weights):
        return sum(IMPORTANCE.get(name, 1) * each.loss(weights) for name, each in sets.items())

    plain = np.eye(len(calibration.WEIGHTS))[0]
    fitted = optimize.minimize(loss, plain, method="Powell").x.round(2)
    for title, weights in (("the model alone", plain), ("fitted", fitted)):
        print(f"{title}: {calibration.Signals(*weights.tolist())}")
        for name, each in sets.items():
            scores = 1 / (1 + np.exp(-each.logits(weights)))
            print(f"  {name}: {figures(each.rows, scores, scores >= 0.5)}")


if __name__ == "__main__":
    main()
