"""Score several models on one data set, and count the labels that each shares with the first.

python benchmarks/compare_models.py DATA MODEL [MODEL ...]
"""

import sys

import tfnli
from tfnli.data import read_labelled
from tfnli.evaluation import format_report, score


def main(data, *models):
    pairs, first = read_labelled(data), None
    for model in models:
        nli = tfnli.load(model)
        labels = [prediction.label for prediction in nli.predict_many(pairs, show_progress=True)]
        first = first or labels
        same = sum(a == b for a, b in zip(first, labels, strict=True))
        print(f"== {model}: {same} of {len(pairs)} labels as in {models[0]}")
        print(format_report(score(pairs, labels, nli.labels)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
