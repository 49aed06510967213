"""tfnli inside someone else's program."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import tfnli
from tfnli import runtime
from tfnli.errors import UserError
from tfnli.models import NLIClassifier

SAVED = Path(__file__).parents[1] / "fixtures/format_1_keras"
PAIRS = [("The dam failed.", "It held.")]

HOST = """
import gc, json, logging, os, sys
before = dict(os.environ)
import tfnli.models
assert "tensorflow" not in sys.modules
tfnli.runtime.import_tensorflow()
assert gc.isenabled()
import keras
keras.config.set_dtype_policy("mixed_bfloat16")
folder, answers = sys.argv[1], {}
for name in ("composed", "own"):
    model = keras.saving.load_model(f"{folder}/{name}.keras")
    answers[name] = model(json.loads(sys.argv[2])).numpy().tolist()
assert keras.config.dtype_policy().name == "mixed_bfloat16"
assert not logging.getLogger().handlers and not logging.getLogger("tensorflow").level
assert all(os.environ.get(n) == before.get(n) for n in ("KERAS_BACKEND", "TF_CPP_MIN_LOG_LEVEL"))
print(json.dumps(answers))
"""

WORKERS = """
import multiprocessing, sys
import tfnli

def ask(model):
    try:
        if hasattr(model, "predict_many"):
            return model.predict("a", "b").probabilities["neutral"]
        return float(model([("a", "b")])[0, model.labels.index("neutral")])
    except tfnli.UserError as error:
        return str(error)

if __name__ == "__main__":
    from tfnli.models import NLIClassifier
    models = [tfnli.load(sys.argv[1]), NLIClassifier.from_preset(sys.argv[1])]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(ask, models) == list(map(ask, models))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert all("forked" in answer for answer in pool.map_async(ask, models).get(300))
"""


def test_saved_files_answer_as_they_did_in_a_new_process_that_is_left_as_it_was(tmp_path):
    stored = json.loads((SAVED / "answers.json").read_text())
    environment = {n: v for n, v in os.environ.items() if n != "TF_CPP_MIN_LOG_LEVEL"}
    environment |= {"HF_HUB_OFFLINE": "1", "TFNLI_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", HOST, SAVED, json.dumps(stored["pairs"])]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    for name, answers in json.loads(result.stdout).items():
        np.testing.assert_allclose(answers, stored[name], atol=1e-5)
    assert not (tmp_path / "cache").exists()


def test_the_programs_dtype_policy_changes_no_answer(checkpoints):
    expected = NLIClassifier.from_preset(checkpoints["bert"])(PAIRS)
    with runtime.precision("mixed_bfloat16"):
        np.testing.assert_array_equal(
            NLIClassifier.from_preset(checkpoints["bert"])(PAIRS), expected
        )
        assert keras.config.dtype_policy().name == "mixed_bfloat16"


def test_another_backend_is_named(checkpoints, monkeypatch):
    monkeypatch.setattr(keras.config, "backend", lambda: "jax")
    with pytest.raises(UserError, match="Keras is on the jax backend"):
        tfnli.load(checkpoints["bert"])


def test_after_a_fork_every_way_in_gives_an_error(monkeypatch):
    model = NLIClassifier.from_preset(SAVED / "own.keras")
    nli, pickled = model.predictor(), pickle.dumps(model)
    monkeypatch.setattr(runtime, "_first_process", os.getpid() + 1)
    received = pickle.loads(pickled)
    for use in (model, model.predict, model.preprocessor, nli.predict_many, received):
        with pytest.raises(UserError, match="forked"):
            use(PAIRS)
    with pytest.raises(UserError, match="forked"):
        model.fit(PAIRS, [0])


@pytest.mark.external
def test_a_spawned_worker_answers_and_a_forked_one_does_not_hang(tmp_path):
    (tmp_path / "host.py").write_text(WORKERS)
    command = [sys.executable, tmp_path / "host.py", SAVED / "own.keras"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
