"""`tfnli check`: train, resume, export and predict on this machine's GPUs, and on its CPU.

Each step is a command in a process of its own, since a process chooses its devices once.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from absl import flags as absl_flags

from tfnli.errors import UserError

# A tiny model with all three layers. Without dropout or a schedule, neither the number of replicas
# nor a stop half way changes its updates.
_TRAIN = (
    *("train", "--flagfile=smoke", "--dropout=0", "--nobackbone_dropout", "--length_buckets=1"),
    *("--warmup=0", "--decay=none", "--eval_data=sample:dev", "--eval_steps=4"),
    *("--max_train_pairs=64", "--max_eval_pairs=32"),
)
_TOLERANCE = 0.01  # devices round differently, and Adam amplifies that
_HALF_PRECISION_TOLERANCE = 0.1


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    help = "check this many logical CPUs in place of the GPUs"
    absl_flags.DEFINE_integer("num_cpu_replicas", 0, help, lower_bound=0, flag_values=flags)


def run(flags: absl_flags.FlagValues) -> None:
    """Print a line for each step, and stop at the first that fails."""
    with tempfile.TemporaryDirectory(prefix="tfnli-check-") as name:
        cpu, here, half, export = (Path(name, part) for part in ("cpu", "here", "half", "export"))
        train = *_TRAIN, f"--num_cpu_replicas={flags.num_cpu_replicas}"

        _command("train on the CPU", *_TRAIN, "--max_steps=8", f"--output_dir={cpu}", cpu=True)
        log = _command("train", *train, "--max_steps=4", f"--output_dir={here}").stderr
        devices = re.findall(r"\d+ replicas? on \w+", log)[0]
        _compare(f"train with {devices}", _losses(here), _losses(cpu)[:1])
        _command("resume", *train, "--max_steps=8", "--xla=on", f"--output_dir={here}")
        _compare("resume, with XLA", _losses(here), _losses(cpu))
        options = "--max_steps=4", "--precision=mixed_float16", f"--output_dir={half}"
        _command("train in float16", *train, *options)
        _compare("train in float16", _losses(half), _losses(cpu)[:1], _HALF_PRECISION_TOLERANCE)

        _command("export", "export", f"--model={here}", f"--export_dir={export}")
        found = _probabilities(export, cpu=False)
        _compare("export and predict", found, _probabilities(export, cpu=True))
    print("All steps passed.")
    if not devices.endswith("GPU"):
        print("No GPU was used.", *re.findall(r"this machine has an NVIDIA card.*", log))


def _command(step: str, *arguments: str, cpu: bool = False) -> subprocess.CompletedProcess[str]:
    # TensorFloat-32 keeps three digits, which would hide a real difference.
    settings = {"NVIDIA_TF32_OVERRIDE": "0", "TF_CONFIG": ""}
    settings |= {"CUDA_VISIBLE_DEVICES": "-1"} if cpu else {}
    result = subprocess.run(
        [sys.executable, "-m", "tfnli", *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | settings,
    )
    if result.returncode:
        raise UserError(
            f"FAILED  {step}: `tfnli {' '.join(arguments)}` ended with status {result.returncode}:"
            f"\n{result.stderr[-3000:]}\nTF_CPP_MIN_LOG_LEVEL=0 adds TensorFlow's own messages."
        )
    return result


def _losses(folder: Path) -> list[float]:
    evaluations = json.loads((folder / "metrics.json").read_text())["evaluations"]
    return [evaluation["loss"] for evaluation in evaluations]


def _probabilities(model: Path, *, cpu: bool) -> list[float]:
    step = "predict" + " on the CPU" * cpu
    lines = _command(step, "predict", f"--model={model}", "--data=sample:dev", cpu=cpu).stdout
    return [p for line in lines.splitlines() for p in json.loads(line)["probabilities"].values()]


def _compare(
    step: str, found: list[float], on_cpu: list[float], tolerance: float = _TOLERANCE
) -> None:
    difference = np.abs(np.subtract(found, on_cpu)).max() if len(found) == len(on_cpu) else np.nan
    if not difference <= tolerance:
        raise UserError(
            f"FAILED  {step}: it differs from the CPU by {difference:.2g}, and {tolerance} is "
            "allowed. Check that the driver and CUDA are those that this TensorFlow asks for."
        )
    print(f"ok  {step}: differs from the CPU by {difference:.1g}", flush=True)
