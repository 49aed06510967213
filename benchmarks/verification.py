"""Measure `verify` on everyday answers, RAGTruth, SummEdits and QAGS, and print the table.

    git worktree add ../earlier b3af377
    python benchmarks/verification.py $DATA --output=scores.json --earlier=../earlier

Two fifths of each public set's documents, chosen by their hash, are the tuning part, and the others
are held out. From each task or domain of a part come as many true claims as false ones, drawn with
seed 0. What --output already holds is not measured again, so a killed run resumes.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from tabulate import tabulate

import tfnli

sys.path.insert(0, str(Path(__file__).parents[1] / "trainers/presets"))
from public import is_for_tuning

CASES = {"answers_2": "cases/answers_2.jsonl", "answers": "cases/answers.jsonl"}
# Each set's file, and the most true claims, and false ones, from each of its tasks or domains.
PUBLIC = {
    "RAGTruth": ("grounding/ragtruth_answers_dev.jsonl.gz", 25),
    "SummEdits": ("grounding/summedits_dev.jsonl.gz", 12),
    "QAGS": ("qags/cnndm.jsonl.gz", 96),
}
TIMED_ANSWERS = 12


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def draw(data, name, part):
    """A set's rows, each with its `group`."""
    if name in CASES:
        return [row | {"group": ""} for row in read_rows(data / CASES[name])]
    file, most = PUBLIC[name]
    rows, strata = read_rows(data / file), defaultdict(list)
    random.Random(0).shuffle(rows)
    for row in rows:
        if is_for_tuning(row) == (part == "tuning"):
            group = row.get("source", name)
            strata[group, row["supported"]].append(row | {"group": group})
    return [row for key in sorted(strata) for row in strata[key][:most]]


def asked(rows):
    return [(row["document"], row["claim"], row.get("question")) for row in rows]


def measure(nli, rows):
    """Shares in percent. The AUC is the mean over the set's tasks or domains."""
    from tfnli.tasks.verify.labelled import labelled_claims, score_claims

    results = nli.verify_many(asked(rows), show_progress=True)
    report = score_claims(results, labelled_claims(rows))
    truth, groups = (np.array([row[key] for row in rows]) for key in ("supported", "group"))
    scores = np.array([result.support for result in results])
    parts = [groups == group for group in sorted(set(groups))]
    shares = {
        "AUC": np.mean([roc_auc_score(truth[part], scores[part]) for part in parts]),
        "balanced accuracy": report["balanced_accuracy"],
        "false answers stopped": 1 - report["false_passed"],
    }
    if len(parts) > 1:
        shares["AUC, pooled"] = roc_auc_score(truth, scores)
    if "span_f1" in report:
        shares["span F1"] = report["span_f1"]
    if "wrong" in rows[0]:
        false = [(row, x) for row, x in zip(rows, results, strict=True) if not row["supported"]]
        shares["a span touches the wrong words"] = np.mean([touches(*each) for each in false])
    return {"answers": len(rows)} | {name: round(100 * x, 1) for name, x in shares.items()}


def touches(row, result):
    start = row["claim"].index(row["wrong"])
    return any(span.start < start + len(row["wrong"]) and span.end > start for span in result.spans)


def contradictions(nli):
    """How often a sentence of our dev answers is rightly called `contradicted`."""
    rows = read_rows(Path(__file__).parents[1] / "trainers/presets/data/answers/dev.jsonl")
    is_right = [
        any(
            span["kind"] == "contradicted" and span["start"] < s.end and span["end"] > s.start
            for span in row["spans"]
        )
        for row, result in zip(rows, nli.verify_many(asked(rows)), strict=True)
        for s in result.sentences
        if s.verdict == "contradicted"
    ]
    return {"answers": len(rows), "precision of contradicted": round(100 * np.mean(is_right), 1)}


def cpu_seconds(nli, data):
    """For one RAGTruth answer, after others have warmed the model up."""
    rows = asked(draw(data, "RAGTruth", "held_out"))
    random.Random(0).shuffle(rows)
    nli.verify_many(rows[-2:])
    start = time.process_time()
    nli.verify_many(rows[:TIMED_ANSWERS])
    return (time.process_time() - start) / TIMED_ANSWERS


def against_earlier(nli, data, earlier):
    command = [sys.executable, __file__, str(data), "--output=-", "--time_only"]
    then = float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(earlier)}))
    ratio = round(cpu_seconds(nli, data) / then, 2)
    return {"answers": TIMED_ANSWERS, "CPU time, against the earlier robust": ratio}


def print_table(scores, models):
    table = defaultdict(dict)
    for model in models:
        for name, figures in scores[model].items():
            for figure in list(figures)[1:]:
                table[name, figures["answers"], figure][model] = figures[figure]
    rows = [[*key, *map(found.get, models)] for key, found in table.items()]
    print(tabulate(rows, ["set", "answers", "", *models], "github"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="holds cases/, grounding/ and qags/")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--models", nargs="+", default=["robust", "robust-base"])
    parser.add_argument("--sets", nargs="+", default=[*CASES, *PUBLIC, "dev"])
    parser.add_argument("--part", default="held_out", choices=["tuning", "held_out"])
    parser.add_argument("--earlier", type=Path, help="a checkout to compare CPU time with")
    parser.add_argument("--time_only", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time_only:
        print(cpu_seconds(tfnli.load("robust"), options.data))
        return
    scores = json.loads(options.output.read_text()) if options.output.exists() else {}
    for model in options.models:
        own = scores.setdefault(model, {})
        missing = [x for x in [*options.sets, *["time"] * bool(options.earlier)] if x not in own]
        nli = tfnli.load(model) if missing else None
        for name in missing:
            if name == "time":
                own[name] = against_earlier(nli, options.data, options.earlier)
            elif name == "dev":
                own[name] = contradictions(nli)
            else:
                own[name] = measure(nli, draw(options.data, name, options.part))
            options.output.write_text(json.dumps(scores, indent=1) + "\n")
    print_table(scores, options.models)


if __name__ == "__main__":
    main()
