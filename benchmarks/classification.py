"""Measure `classify`: zero-shot, with descriptions, with a none label, and after a few examples.

    python benchmarks/classification.py $DATA WORK

Every scored pair and every run is kept in WORK, so the same command goes on where it stopped.
The CLINC part is 20 intents drawn with seed 0. Examples to train or tune on come from training
splits, and the rows that are scored from test splits.
"""

import argparse
import functools
import json
import random
import re
import resource
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from tabulate import tabulate

import tfnli
from tfnli.data import stream_labelled_texts, write_rows
from tfnli.prediction import Prediction
from tfnli.tasks.base import Tasks

PLAIN = "hf://MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
BART = "hf://facebook/bart-large-mnli"
ENCODER = "hf://sentence-transformers/all-MiniLM-L6-v2"
OUT_OF_SCOPE = "out of scope"
CLINC_SHARES = (4500, 1000)  # its test rows, in and out of scope
SHOTS = 8
NONE_THRESHOLDS = (0.1, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
DESCRIPTIONS = {
    "billing": "charges, invoices, receipts and ways to pay",
    "shipping": "the delivery of an order, or a late or lost parcel",
    "returns": "sending an item back for a refund or an exchange",
    "account access": "signing in, passwords, or a locked account",
    "technical problem": "a bug, an error, or something that does not work",
    "product question": "the features, size or materials of a product",
}


class Remembering(Tasks):
    """A model that is loaded only to score pairs that its file does not hold yet."""

    def __init__(self, name, work):
        self._name = name
        self._path = work / (re.sub(r"\W+", "_", Path(name).name) + ".pairs.jsonl")
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self._known = {tuple(pair): Prediction(**found) for pair, found in map(json.loads, lines)}
        self.labels = tuple(self.predict("A dog runs.", "It moves.").probabilities)

    @functools.cached_property
    def _nli(self):
        return tfnli.load(self._name)

    def predict_many(self, pairs, *, show_progress=False):
        pairs = list(pairs)
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self._known]
        with self._path.open("a") as file:
            for pair, found in zip(new, self._nli.predict_many(new) if new else (), strict=True):
                self._known[pair] = found
                print(json.dumps([pair, vars(found)]), file=file)
        return [self._known[pair] for pair in pairs]


def by_label(path):
    """Each label's texts, shuffled, so that a larger sample holds a smaller one."""
    groups = defaultdict(list)
    for row in stream_labelled_texts(path):
        groups[row.label].append(row.texts[0])
    for texts in groups.values():
        random.Random(0).shuffle(texts)
    return dict(sorted(groups.items()))


def take(groups, labels, count, *, skip=0):
    return [(text, label) for label in labels for text in groups[label][skip : skip + count]]


def trained(start, rows, folder):
    """The run of `--flagfile=classify` on these rows."""
    data, seconds = folder.with_suffix(".jsonl"), folder.with_suffix(".seconds")
    if not seconds.exists():
        write_rows(({"text": text, "label": label} for text, label in rows), data)
        flags = f"--model={start}", f"--train_data={data}", f"--output_dir={folder}"
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "tfnli", "train", "--flagfile=classify", *flags]
        subprocess.run(command, check=True, stdout=sys.stderr)
        seconds.write_text(f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.0f}")
    print(f"{folder.name}: trained in {seconds.read_text()} CPU seconds")
    return Remembering(str(folder), folder.parent)


@functools.cache
def embedder():
    """Texts to the unit-length mean of their pieces' states, as sentence-transformers does."""
    import keras_nlp

    backbone = keras_nlp.models.BertBackbone.from_preset(ENCODER)
    tokenizer = keras_nlp.models.BertTokenizer.from_preset(ENCODER)

    def embed(texts):
        pack = keras_nlp.models.BertTextClassifierPreprocessor(tokenizer, sequence_length=128)
        inputs = {name: np.asarray(value) for name, value in pack(list(texts)).items()}
        width = inputs["padding_mask"].sum(axis=1).max()
        inputs = {name: value[:, :width] for name, value in inputs.items()}
        states = np.asarray(backbone(inputs)["sequence_output"])
        sums = (states * inputs["padding_mask"][..., None]).sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    return embed


def regression_accuracy(examples, rows):
    (texts, labels), (test_texts, gold) = zip(*examples, strict=True), zip(*rows, strict=True)
    model = LogisticRegression(C=100, max_iter=1000).fit(embedder()(texts), labels)
    return model.score(embedder()(test_texts), gold)


def none_table(nli, inside, outside):
    """By threshold, the share of each kind of row that gets the right answer."""
    labels, table = sorted({label for _, label in inside}), []
    for threshold in NONE_THRESHOLDS:
        options = {"labels": labels, "none_label": OUT_OF_SCOPE, "none_threshold": threshold}
        shares = [100 * nli.evaluate(rows, **options)["accuracy"] for rows in (inside, outside)]
        table.append([str(threshold), *shares, np.average(shares, weights=CLINC_SHARES)])
    return tabulate(table, ["none_threshold", "in scope", "out of scope", "both"], floatfmt=".3g")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="robust")
    parser.add_argument("--per_label", type=int, default=5, help="test rows for each label")
    parts = ["tickets", "topics", "none", "few_shot", "regression", "plain", "bart"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    work, count, parts = arguments.work, arguments.per_label, arguments.parts
    work.mkdir(parents=True, exist_ok=True)

    def topics(name):
        return by_label(arguments.data / f"topics/{name}.jsonl.gz")

    clinc, clinc_test, dbpedia = map(topics, ("clinc150_train", "clinc150_test", "dbpedia_train"))
    intents = sorted(random.Random(0).sample(sorted(set(clinc) - {OUT_OF_SCOPE}), 20))
    tickets = by_label(arguments.data / "cases/tickets.jsonl")
    sets = {
        "tickets": take(tickets, DESCRIPTIONS, 100),
        "dbpedia": take(topics("dbpedia_test"), dbpedia, count),
        "clinc": take(clinc_test, intents, count),
    }
    examples = {"dbpedia": take(dbpedia, dbpedia, SHOTS), "clinc": take(clinc, intents, SHOTS)}
    table = defaultdict(dict)

    def measure(name, nli, column, **options):
        table[name][column] = nli.evaluate(sets[column], **options)["accuracy"]

    ours = Remembering(arguments.model, work)
    peers = {"plain": PLAIN, "bart": BART}
    for name in [arguments.model, *(peers[part] for part in peers if part in parts)]:
        nli = ours if name == arguments.model else Remembering(name, work)
        if "tickets" in parts:
            measure(name, nli, "tickets")
        for column in examples if "topics" in parts and name != BART else ():
            measure(name, nli, column)
    if "tickets" in parts:
        measure("with descriptions", ours, "tickets", labels=DESCRIPTIONS)
        rows = take(tickets, tickets, 100)
        for labels in (list(DESCRIPTIONS), DESCRIPTIONS):
            report = ours.evaluate(rows, labels=labels, none_label="none")
            print(
                f"all {len(rows)} tickets, none_label, labels as a {type(labels).__name__}: "
                f"accuracy {report['accuracy']:.1%}, none {report['labels']['none']}"
            )
    if "none" in parts:
        tuning = take(clinc, intents, 2, skip=SHOTS), take(clinc, [OUT_OF_SCOPE], 40)
        print(f"tuning rows\n{none_table(ours, *tuning)}")
        outside = take(clinc_test, [OUT_OF_SCOPE], 8 * count)
        print(f"test rows\n{none_table(ours, sets['clinc'], outside)}")
    for column, rows in examples.items():
        if "few_shot" in parts:
            measure(f"{SHOTS} a label", trained(arguments.model, rows, work / column), column)
        if "regression" in parts:
            table["logistic regression"][column] = regression_accuracy(rows, sets[column])
    lines = [[name, *map(row.get, sets)] for name, row in table.items()]
    header = ["accuracy", *(f"{name} ({len(rows)})" for name, rows in sets.items())]
    print(tabulate(lines, header, floatfmt=".1%", missingval="-"))


if __name__ == "__main__":
    main()
