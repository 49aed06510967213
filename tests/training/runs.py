"""Small training runs, in this process or in one of their own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from tests.fixtures.commands import run_command

SCRIPT = Path(__file__).parents[2] / "trainers/train.py"
SMALL = ("--encoder=tiny", "--train_data=sample:train", "--max_train_pairs=22", "--batch_size=8")


def train(folder, *flags, status=0):
    return run_command("train", *SMALL, f"--output_dir={folder}", *flags, status=status)


def start(folder, *flags, log, stdin=None, **environment):
    command = [sys.executable, SCRIPT, *SMALL, f"--output_dir={folder}", *flags]
    with log.open("a") as file:
        return subprocess.Popen(
            command, stdin=stdin, stdout=file, stderr=file, env=os.environ | environment
        )


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, "training ended first"
        time.sleep(0.01)


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def assert_same_checkpoint(first, second, tolerance=0.0):
    """Weights, the optimisers' moments and dropout's random state."""
    one, other = (load_file(folder / "last.safetensors") for folder in (first, second))
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_allclose(one[name], other[name], rtol=0, atol=tolerance, err_msg=name)
