"""Compare published checkpoints' probabilities in tfnli with those in transformers.

    python benchmarks/checkpoints.py --peer_python=.venv-peer/bin/python

It prints a JSON line for each checkpoint, and fails if one differs by more than 0.01. The default
checkpoints are a download of about 4 GB.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measuring import ask_peer, write

from tfnli.data.labels import canonical_label
from tfnli.encoders import hub
from tfnli.models import load_model

TOLERANCE = 0.01
CHECKPOINTS = (
    "facebook/bart-large-mnli",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
)
PAIRS = [
    ("The ferry left an hour late because of fog.", "The weather held up the boat."),
    ("Prices rose by 3.5% in March, didn't they?", "Most things became dearer that spring."),
    ("  Zoë's café\tclosed for the winter 😀 ", "The café may open again."),
    ("My parcel still hasn't come and nobody answers.", "This example is about billing."),
    ("Die Fähre fuhr wegen des Nebels eine Stunde später ab.", "Das Schiff war pünktlich."),
    ("Паром опоздал на час из-за тумана.", "Many passengers were angry."),
    ("霧のため、フェリーは一時間遅れて出発した。", "船は遅れた。"),
    ("The tide came in, and the gulls left the pier. " * 12, "Some birds flew out to sea."),
]


def compare(folder, expected):
    """`expected` has transformers' probabilities for each pair, by label."""
    model = load_model(folder)
    differences = [
        abs(prediction.probabilities[canonical_label(label)] - probability)
        for prediction, row in zip(model.predictor().predict_many(PAIRS), expected, strict=True)
        for label, probability in row.items()
    ]
    return {"family": model.config.backbone.family, "largest_difference": max(differences)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer_python", required=True, help="see `make peer`")
    parser.add_argument("--checkpoints", default=",".join(CHECKPOINTS), help="names on the hub")
    options = parser.parse_args()
    folders = {name: hub.download(hub.PREFIX + name) for name in options.checkpoints.split(",")}
    with tempfile.TemporaryDirectory() as scratch:
        path = write(Path(scratch, "pairs.jsonl"), PAIRS)
        answers = ask_peer(options.peer_python, "probabilities", path, *folders.values())
    failed = []
    for (name, folder), expected in zip(folders.items(), answers, strict=True):
        result = compare(folder, expected)
        print(json.dumps({"checkpoint": name, "pairs": len(PAIRS)} | result), flush=True)
        if not result["largest_difference"] <= TOLERANCE:
            failed.append(name)
    if failed:
        sys.exit(f"not within {TOLERANCE} of transformers: {', '.join(failed)}")


if __name__ == "__main__":
    main()
