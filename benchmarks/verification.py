"""Measure `verify` on everyday answers, RAGTruth, SummEdits, QAGS and WiCE.

    python benchmarks/verification.py $DATA --cache=scored

Two fifths of each public set's documents, chosen by their hash, are the tuning part, and the others
are held out. From each task or domain of a part come as many true claims as false ones, drawn with
seed 0. Every pair that a model scores is kept in the cache, so a run can be stopped and continued.
"""

import argparse
import gzip
import json
import random
import re
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import tfnli
from tfnli.prediction import Prediction
from tfnli.tasks.verify import Verifying
from tfnli.tasks.verify.sources import read_statements

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.fixtures.answers import read_answers

MODELS = [
    "robust",
    "robust-base",
    "hf://MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33",
    "hf://MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
]
PUBLIC = {
    "RAGTruth": "grounding/ragtruth_answers_dev.jsonl.gz",
    "SummEdits": "grounding/summedits_dev.jsonl.gz",
    "QAGS": "qags/cnndm.jsonl.gz",
    "WiCE": "grounding/wice_dev.jsonl.gz",
}
# The most true claims, and the most false ones, from each task or domain.
SAMPLES = {
    "small": {"RAGTruth": 3, "SummEdits": 3, "QAGS": 24, "WiCE": 12, "planted": 3},
    "reduced": {"RAGTruth": 16, "SummEdits": 12, "QAGS": 96, "WiCE": 32, "planted": 16},
    "all": dict.fromkeys(PUBLIC),
}
SETS = ["cases", *PUBLIC, "planted"]


class CachedModel(Verifying):
    """Appends each pair's answer to a file, and loads the model only for a pair that is new."""

    def __init__(self, name, folder):
        self._name, self._nli, self.answers = name, None, {}
        self._path = folder / (re.sub(r"\W+", "-", name) + ".jsonl")
        folder.mkdir(parents=True, exist_ok=True)
        if self._path.exists():
            with self._path.open() as file:
                for premise, hypothesis, *answer in map(json.loads, file):
                    self.answers[premise, hypothesis] = Prediction(*answer)
        known = next(iter(self.answers.values()), None)
        self.labels = tuple(known.probabilities if known else self._model().labels)

    def predict_many(self, pairs):
        if new := [pair for pair in pairs if pair not in self.answers]:
            with self._path.open("a") as file:
                for pair, answer in zip(new, self._model().predict_many(new), strict=True):
                    self.answers[pair] = answer
                    print(json.dumps([*pair, *vars(answer).values()]), file=file)
        return [self.answers[pair] for pair in pairs]

    def _model(self):
        self._nli = self._nli or tfnli.load(self._name)
        return self._nli


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def draw(data, name, part, most):
    """A set's rows, each with its `group`. A larger sample holds every row of a smaller one."""
    if name == "cases":
        rows = read_answers() if part == "tuning" else read_rows(data / "cases/answers.jsonl")
        return [row | {"group": ""} for row in rows]
    if name == "planted":
        return planted([row for row in draw(data, "RAGTruth", part, most) if row["supported"]])
    rows, strata = read_rows(data / PUBLIC[name]), defaultdict(list)
    random.Random(0).shuffle(rows)
    for row in rows:
        if (zlib.crc32(row["document"].encode()) % 5 < 2) == (part == "tuning"):
            group = row.get("source", name)
            strata[group, row["supported"]].append({"question": None} | row | {"group": group})
    return [row for key in sorted(strata) for row in strata[key][:most]]


def planted(rows):
    """Each true answer, and the same with the longest sentence of another one added at its end."""
    false = []
    for row, other in zip(rows, rows[1:] + rows[:1], strict=True):
        sentence = max((each.text for each in read_statements(other["claim"])), key=len)
        if row["document"] != other["document"]:
            false.append(row | {"claim": f"{row['claim']}\n\n{sentence}", "supported": False})
    return rows + false


def figures(rows, scores, passed):
    """Averaged over the set's tasks or domains, with a bootstrap interval for the AUC."""
    truth, groups = (np.array([row[key] for row in rows]) for key in ("supported", "group"))
    sides = [[(groups == group) & (truth == x) for x in (True, False)] for group in set(groups)]
    chance = np.random.default_rng(0)

    def redrawn_auc(true, false):
        first, second = (chance.choice(scores[side], side.sum()) for side in (true, false))
        return np.mean(np.sign(first[:, None] - second)) / 2 + 0.5

    sides = sorted((x for x in sides if all(map(np.any, x))), key=lambda x: x[0].argmax())
    redrawn = [np.mean([redrawn_auc(*side) for side in sides]) for _ in range(1000)]
    true_passed, false_passed = np.mean([[passed[x].mean() for x in side] for side in sides], 0)
    found = {
        "auc": np.mean([roc_auc_score(truth[a | b], scores[a | b]) for a, b in sides]),
        "auc_interval": np.percentile(redrawn, [2.5, 97.5]),
        "balanced_accuracy": (true_passed + 1 - false_passed) / 2,
        "true_passed": true_passed,
        "false_passed": false_passed,
        "brier_score": np.mean((scores - truth) ** 2),
    }
    return {"claims": len(rows)} | {key: np.round(x, 3).tolist() for key, x in found.items()}


def measure(model, rows):
    results = model.verify_many(rows, show_progress=True)
    scores, passed = (np.array([getattr(x, key) for x in results]) for key in ("support", "passed"))
    wrong = [row.get("kind") for row, x in zip(rows, passed, strict=True) if x != row["supported"]]
    kinds = {"wrong": {kind: wrong.count(kind) for kind in wrong}} if "kind" in rows[0] else {}
    return figures(rows, scores, passed) | kinds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="holds cases/, grounding/ and qags/")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the scored pairs")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--part", default="held_out", choices=["tuning", "held_out"])
    parser.add_argument("--sample", default="small", choices=SAMPLES)
    arguments = parser.parse_args()
    for name in arguments.models:
        model = CachedModel(name, arguments.cache)
        for set_name in arguments.sets:
            most = SAMPLES[arguments.sample].get(set_name)
            rows = draw(arguments.data, set_name, arguments.part, most)
            line = {"model": name, "set": set_name, "part": arguments.part}
            print(
                json.dumps(line | {"sample": arguments.sample} | measure(model, rows)), flush=True
            )


if __name__ == "__main__":
    main()
