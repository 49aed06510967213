"""A Predictor whose answers a test dictates."""

import numpy as np

from tfnli.tasks.predictor import Predictor

LABELS = ("contradiction", "entailment", "neutral")  # not the usual order
ENTAILS, DENIES, NEITHER = (0.005, 0.99, 0.005), (0.99, 0.005, 0.005), (0.005, 0.005, 0.99)


def scripted(judge, labels=LABELS, reading=None):
    """`judge(premise, hypothesis)` gives probabilities. The result's `seen` lists the pairs."""
    seen = []

    def signature(premises, hypotheses):
        pairs = [
            (p.decode(errors="replace"), h.decode(errors="replace"))
            for p, h in zip(premises, hypotheses, strict=True)
        ]
        seen.extend(pairs)
        return {
            "probabilities": np.array([judge(*pair) for pair in pairs]),
            "truncated": [len(premise) > 1000 for premise, _ in pairs],
        }

    nli = Predictor(signature, labels, reading)
    nli.seen = seen
    return nli
