"""Measure `verify` on QAGS, and on claims that need two distant passages.

    python benchmarks/verification.py $DATA --model=robust

QAGS's documents are numbered as they come. Two of every five are the tuning part, and the others
are held out. A joined claim is two RTE hypotheses with "and" between them. Its document has their
premises with two others in between, and it is supported if both are entailed. Those from RTE's
training set were used in tuning; those measured here come from its dev set.
"""

import argparse
import json
import random
import time
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

import tfnli
from tfnli.data import ClaimOptions, read_labelled, read_texts
from tfnli.prediction import Prediction
from tfnli.tasks.verification import verify_claims


class CachedModel:
    """Appends each pair's answer to a file, so that a changed search scores only new pairs."""

    def __init__(self, name, path):
        self._nli, self._path = tfnli.load(name), path
        self._answers, self.pairs_asked = {}, 0
        if path and path.exists():
            for premise, hypothesis, scores, cut in map(json.loads, path.read_text().splitlines()):
                label = max(scores, key=scores.get)
                self._answers[premise, hypothesis] = Prediction(label, scores, cut)

    def __call__(self, pairs):
        self.pairs_asked += len(pairs)
        new = [pair for pair in pairs if pair not in self._answers]
        answers = dict(zip(new, self._nli.predict_many(new), strict=True))
        self._answers |= answers
        if self._path:
            with self._path.open("a") as file:
                for pair, answer in answers.items():
                    print(json.dumps([*pair, answer.probabilities, answer.truncated]), file=file)
        return [self._answers[pair] for pair in pairs]


def joined_claims(pairs, count):
    """Every second one has a half that is not entailed."""
    chance = random.Random(0)
    entailed = [pair for pair in pairs if pair.label == "entailment"]
    others = [pair for pair in pairs if pair.label != "entailment"]
    for index in range(count):
        halves = chance.sample(entailed, 2)
        if index % 2:
            halves[1] = chance.choice(others)
        first, last = chance.sample(halves, 2)
        between = chance.sample([pair for pair in pairs if pair not in halves], 2)
        document = " ".join(pair.premise for pair in (first, *between, last))
        yield document, f"{first.hypothesis.rstrip('. ')}, and {last.hypothesis}", not index % 2


def auc(scores, supported):
    positive, negative = scores[supported], scores[~supported]
    return mannwhitneyu(positive, negative).statistic / (len(positive) * len(negative))


def report(name, results, supported):
    scores = np.array([result.support for result in results])
    draws = np.random.default_rng(0).integers(len(scores), size=(1000, len(scores)))
    interval = np.percentile([auc(scores[draw], supported[draw]) for draw in draws], [2.5, 97.5])
    passed = np.array([result.verdict == "supported" for result in results])
    denied = np.array([result.verdict in ("contradicted", "conflicting") for result in results])
    figures = {
        "auc": auc(scores, supported),
        "auc_interval": interval,
        "supported_passed": passed[supported].mean(),
        "unsupported_passed": passed[~supported].mean(),
        "supported_contradicted": denied[supported].mean(),
    }
    rounded = {key: np.round(value, 3).tolist() for key, value in figures.items()}
    print(json.dumps({"set": name, "claims": len(results), **rounded}), flush=True)


def verify(model, rows):
    texts, results = [(document, claim) for document, claim, _ in rows], []
    before = model.pairs_asked
    for start in range(0, len(texts), 32):
        results += verify_claims(model, texts[start : start + 32], threshold=0.5, three_way=True)
    print(json.dumps({"pairs_per_claim": round((model.pairs_asked - before) / len(rows), 1)}))
    return np.array(results), np.array([supported for _, _, supported in rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="holds qags/cnndm.jsonl.gz and rte/dev.tsv")
    parser.add_argument("--model", default="robust")
    parser.add_argument("--cache", type=Path, help="a file for this one model's answers")
    parser.add_argument("--joined", type=int, default=100, help="how many joined claims")
    arguments = parser.parse_args()
    model = CachedModel(arguments.model, arguments.cache)

    qags = read_texts(arguments.data / "qags/cnndm.jsonl.gz", ClaimOptions())
    rows = [(*row.texts, row.fields["supported"]) for row in qags]
    numbers = {document: n for n, document in enumerate(dict.fromkeys(row[0] for row in rows))}
    tuning = np.array([numbers[document] % 5 < 2 for document, _, _ in rows])
    results, supported = verify(model, rows)
    report("QAGS, tuning part", results[tuning], supported[tuning])
    report("QAGS, held out", results[~tuning], supported[~tuning])
    report("QAGS, all", results, supported)

    rte = read_labelled(arguments.data / "rte/dev.tsv")
    report("joined RTE claims", *verify(model, list(joined_claims(rte, arguments.joined))))
    print(json.dumps({"cpu_seconds": round(time.process_time())}))


if __name__ == "__main__":
    main()
