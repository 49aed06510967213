"""Score a finished run on its test sets, and say on which machine."""

import contextlib
import os
import platform
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfnli.data import Pair
from tfnli.evaluation import score
from tfnli.models.files import read_model
from tfnli.models.model import Model, call
from tfnli.training import TrainingConfig
from tfnli.training.batches import sorted_batches
from tfnli.training.examples import Examples
from tfnli.training.spool import Spool
from tfnli.training.state_cache import cache_states, can_cache


def measure(config: TrainingConfig, tests: Mapping[str, list[Pair]]) -> dict[str, dict[str, Any]]:
    """For each test set, its size and its metrics: accuracy, `f1=LABEL` and `SLICE=VALUE`."""
    model = read_model(config.folder)
    # All cells over one frozen backbone share the states of a test set.
    cached = config.optimization.freeze_backbone and can_cache(model)
    results = {}
    for name, pairs in tests.items():
        report = score(pairs, _predict(model, pairs, name, cached=cached), model.config.labels)
        metrics = {"accuracy": report["accuracy"]}
        metrics |= {f"f1={label}": scores["f1"] for label, scores in report["labels"].items()}
        for column, values in report["slices"].items():
            metrics |= {f"{column}={value}": part["accuracy"] for value, part in values.items()}
        rounded = {metric: round(value, 5) for metric, value in metrics.items()}
        results[name] = {"pairs": len(pairs), "metrics": rounded}
    return results


def _predict(model: Model, pairs: list[Pair], name: str, *, cached: bool) -> list[str]:
    with (
        contextlib.closing(Spool(pairs)) as spool,
        contextlib.closing(Examples(model, spool, name)) as examples,
    ):
        if cached:
            cache_states(model, examples, name)
        network = model.composition.above_encoder() if cached else model.network
        batches = sorted_batches(examples, batch_size=32)
        logits = tf.function(lambda b: call(network, b), [batches.element_spec[1]], autograph=False)
        classes = np.zeros(len(pairs), int)
        for indices, batch in batches:
            classes[indices] = np.argmax(logits(batch), axis=-1)
    return [model.config.labels[index] for index in classes]


def describe_hardware() -> str:
    """Such as "2 cores of AMD EPYC, no GPU"."""
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cards = [
        tf.config.experimental.get_device_details(card).get("device_name", "GPU")
        for card in tf.config.get_visible_devices("GPU")
    ]
    processor = found[1] if found else platform.machine()
    return f"{cores} cores of {processor}, {', '.join(cards) or 'no GPU'}"
