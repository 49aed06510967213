"""The settings and the ways of timing that tfnli's side and the peers' side share."""

import json
import statistics
import subprocess
import sys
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


def write(path, pairs):
    """Write `(premise, hypothesis)` tuples, which may end in a label, and return `path`."""
    rows = (dict(zip(("premise", "hypothesis", "label"), pair, strict=False)) for pair in pairs)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def output_of(*command):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout.splitlines()


def ask_peer(python, task, *arguments):
    """The result of one of peer.py's tasks, from a process of its own."""
    return json.loads(output_of(python, Path(__file__).with_name("peer.py"), task, *arguments)[-1])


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
