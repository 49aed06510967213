"""The settings and the ways of timing that both sides of speed.py share."""

import json
import statistics
import time
from pathlib import Path

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_SIZE = 32
MAX_LENGTH = 128  # in training
LATENCY_PAIRS = 100


def read(path):
    rows = map(json.loads, Path(path).read_text("utf-8").splitlines())
    return [(row["premise"], row["hypothesis"]) for row in rows]


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def in_batches(predict, pairs):
    """Label `pairs` in batches of similar length, as sentence-transformers does."""
    order = sorted(range(len(pairs)), key=lambda index: sum(map(len, pairs[index])))
    labels = {}
    for start in range(0, len(order), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        labels.update(zip(batch, predict([pairs[index] for index in batch]), strict=True))
    return [labels[index] for index in range(len(pairs))]


def median_latency(predict, pairs):
    return statistics.median(timed(lambda p=p: predict([p]))[0] for p in pairs[:LATENCY_PAIRS])


def matmul_rate(random, matmul):
    """GFLOP/s of a product the size of a feed-forward layer's."""
    rows, inner, columns = 1280, 768, 3072
    a, b = random((rows, inner)), random((inner, columns))
    best = min(timed(lambda: matmul(a, b))[0] for _ in range(30))
    return 2 * rows * inner * columns / best / 1e9
