"""`tfnli check`."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.fixtures.commands import run_command


@pytest.mark.external
def test_two_logical_cpus_pass_every_step():
    lines = run_command("check", "--num_cpu_replicas=2").out.splitlines()
    assert lines[0].startswith("ok  train with 2 replicas on CPU")
    assert lines[-2:] == ["All steps passed.", "No GPU was used."]


@pytest.mark.parametrize(
    ("status", "loss", "message"),
    [(0, 1.5, "differs from the CPU by 0.5"), (0, float("nan"), "by nan"), (134, 1, "status 134")],
)
def test_a_gpu_that_crashes_or_computes_wrongly_fails(monkeypatch, status, loss, message):
    def train(command, env, **_):
        on_cpu = env["CUDA_VISIBLE_DEVICES"] == "-1"
        folder = Path(command[-1].removeprefix("--output_dir="))
        folder.mkdir()
        evaluations = [{"loss": 1 if on_cpu else loss}]
        (folder / "metrics.json").write_text(json.dumps({"evaluations": evaluations}))
        return subprocess.CompletedProcess(command, 0 if on_cpu else status, "", "1 replica on GPU")

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(subprocess, "run", train)
    result = run_command("check", status=2)
    assert "FAILED  train" in result.err and message in result.err and not result.out
