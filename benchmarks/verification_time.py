"""Time `verify` in CPU seconds, against the code of an earlier version and on longer documents.

    git worktree add ../earlier 940d617
    python benchmarks/verification_time.py $DATA --earlier=../earlier

Each version runs in a process of its own, with its own `robust`, on the same claims: the first
three true and three false ones of QAGS and of WiCE, after a shuffle with seed 0.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import tfnli

FILES = {"QAGS": "qags/cnndm.jsonl.gz", "WiCE": "grounding/wice_dev.jsonl.gz"}
EACH = 3


def shuffled(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    random.Random(0).shuffle(rows)
    return rows


def claims_of(rows):
    sides = ([row for row in rows if row["supported"] == side][:EACH] for side in (True, False))
    return [(row["document"], row["claim"]) for side in sides for row in side]


def lengthened(claims, rows):
    """Each document, followed by other articles until it is ten times as long."""
    others = dict.fromkeys(row["document"] for row in rows[::-1])
    filler = "\n\n".join(x for x in others if x not in dict(claims))
    return [(f"{text}\n\n{filler}"[: 10 * len(text)], claim) for text, claim in claims]


def seconds(nli, claims):
    """For one claim: in all, and inside the model."""
    predict, spent = nli.predict_many, []

    def timed(pairs):
        start = time.process_time()
        found = predict(pairs)
        spent.append(time.process_time() - start)
        return found

    nli.predict_many, start = timed, time.process_time()
    nli.verify_many(claims)
    total, nli.predict_many = time.process_time() - start, predict
    return {"all": round(total / len(claims), 3), "model": round(sum(spent) / len(claims), 3)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="holds grounding/ and qags/")
    parser.add_argument("--earlier", type=Path, help="a checkout to compare with")
    arguments = parser.parse_args()
    sets = {name: shuffled(arguments.data / file) for name, file in FILES.items()}
    nli = tfnli.load("robust")
    nli.verify("The bridge is red. It opened in 1932.", "The bridge opened in 1932.")  # traces
    found = {name: seconds(nli, claims_of(rows)) for name, rows in sets.items()}
    if arguments.earlier:
        longer = seconds(nli, lengthened(claims_of(sets["QAGS"]), sets["QAGS"]))
        command = [sys.executable, __file__, str(arguments.data)]
        environment = os.environ | {"PYTHONPATH": str(arguments.earlier)}
        earlier = json.loads(subprocess.check_output(command, env=environment))
        now, then = (sum(x["all"] for x in times.values()) for times in (found, earlier))
        found = {
            "now": found,
            "earlier": earlier,
            "share_of_earlier_time": round(now / then, 2),
            "QAGS_ten_times_as_long": longer,
            "growth_of_model_time": round(longer["model"] / found["QAGS"]["model"], 2),
        }
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()
