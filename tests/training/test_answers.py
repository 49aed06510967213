"""The word output: `tfnli train` and `fit` teach it alike, and every kind of file keeps it."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from safetensors.numpy import load_file

import tfnli
from tests.cli.test_flags import config_of
from tests.fixtures.commands import run_command
from tests.training.runs import assert_same_checkpoint, metrics
from tfnli import layers
from tfnli.data import write_rows
from tfnli.encoders.sources import load_encoder
from tfnli.models import NLIClassifier, PairPreprocessor, files, load_model, networks
from tfnli.models.config import Architecture
from tfnli.models.creation import extend_model, new_model
from tfnli.tasks.verify import labelled_claims
from tfnli.text.preprocessor import pad
from tfnli.training import preparation, sets
from tfnli.training.checkpoints import Progress
from tfnli.training.validation import HeldOut, Validation

CALIBRATION = "word_classifier/calibration"


def answers(thing, right, wrong):
    asked = {"document": f"The {thing} is {right}.", "question": "Which colour?"}
    span = {"start": 6, "end": 6 + len(wrong), "kind": "contradicted"}
    return [
        asked | {"claim": f"It is {right}.", "supported": True, "spans": []},
        asked | {"claim": f"It is {wrong}.", "supported": False, "spans": [span]},
    ]


ROWS = [*answers("boat", "red", "blue"), *answers("car", "green", "white")]
EVAL_ROWS = [*ROWS, ROWS[0] | {"supported": False}]  # one mistake gives the calibration some work
WRONG_WORDS = [[], ["blue"], [], ["white"]]
PLAIN = "--warmup=0", "--decay=none", "--dropout=0", "--nobackbone_dropout", "--weight_decay=0"


def spans(nli):
    return [[span.text for span in found.spans] for found in nli.verify_many(ROWS)]


def supports(nli):
    return [found.support for found in nli.verify_many(ROWS)]


def train(folder, rows, *flags, status=0):
    data = folder.with_suffix(".jsonl")
    write_rows(rows, str(data))
    flags = f"--train_data={data}", f"--output_dir={folder}", *flags
    return run_command("train", *flags, status=status)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A word output over the gate and a graph, overfitted to `ROWS`."""
    folder = tmp_path_factory.mktemp("answers") / "run"
    flags = "--encoder=tiny", "--gate", "--correspondence_layers=1", "--pooling=max", *PLAIN
    flags += "--learning_rate=5e-3", "--backbone_learning_rate=5e-3", "--max_steps=60"
    write_rows(EVAL_ROWS, eval_data := str(folder.with_name("eval.jsonl")))
    train(folder, ROWS, *flags, f"--eval_data={eval_data}", "--eval_steps=30")
    return folder


def test_a_run_marks_the_wrong_words_and_so_do_its_keras_file_and_its_export(run, tmp_path):
    model = load_model(run)
    nli = model.predictor()
    assert spans(nli) == WRONG_WORDS
    model.save(tmp_path / "mine.keras")
    reloaded = keras.saving.load_model(tmp_path / "mine.keras")
    exported = tfnli.load(reloaded.export(tmp_path / "export"))
    assert spans(exported) == WRONG_WORDS
    assert supports(exported) == pytest.approx(supports(nli), abs=1e-4)

    # The eval accuracy is that of `verify`, under the calibration that was saved with it.
    assert load_file(run / files.BEST_FILE)[CALIBRATION].tolist() != [1, 0]
    found = np.array([found.support for found in nli.verify_many(EVAL_ROWS)])
    right = np.where([row["supported"] for row in EVAL_ROWS], found, 1 - found)
    assert metrics(run)["best"]["accuracy"] == np.mean(right > 0.5) == 0.8


@pytest.fixture
def own_network():
    preprocessor = PairPreprocessor.from_preset("tiny")
    keras.utils.set_random_seed(0)
    x = preprocessor.inputs()
    pieces = keras.layers.Embedding(preprocessor.vocabulary_size, 8)(x["token_ids"])
    words, _ = layers.SuperficialGate()(
        layers.WordStates()(pieces, x["word_pieces"]), x["overlaps"]
    )
    logits = layers.PairClassifier(3)(*layers.SentenceMaxPooling()(words, x["sentence_ids"]))
    outputs = {"logits": logits, "word_logits": layers.WordClassifier(8)(words)}
    labels = ["contradiction", "entailment", "neutral"]
    return NLIClassifier(keras.Model(x, outputs), preprocessor, labels)


def test_a_calibrated_model_stays_as_strict_when_its_weights_drift(own_network):
    (head,) = [x for x in own_network.network.layers if isinstance(x, layers.WordClassifier)]
    head.calibration.assign([1.2, -2.0])
    held_out = HeldOut(None, [], list(labelled_claims(ROWS)) * 50, are_eval=False)
    validation, progress = Validation(own_network, own_network.network, held_out, 4), Progress()
    validation.calibrate(progress)
    nli = own_network.predictor()
    before = supports(nli)

    head.logits_dense.bias.assign_add([1.0, 0, 0])
    assert supports(nli) != pytest.approx(before, abs=0.15)
    progress.step = 1
    validation.calibrate(progress)
    assert supports(nli) == pytest.approx(before, abs=0.04)


SCITAIL = [
    {"premise": "A boat sank.", "hypothesis": text, "gold_label": label}
    for text, label in [("It sank.", "entails"), ("It flew.", "neutral"), ("It is old.", "-")]
]


@pytest.mark.parametrize(
    "rows",
    [ROWS, pytest.param(SCITAIL, marks=pytest.mark.external)],
    ids=["answers", "two-way pairs"],
)
def test_fit_and_train_give_the_same_weights(own_network, rows, tmp_path):
    own_network.save(tmp_path / "start.keras")
    before = own_network.get_weights()
    flags = f"--model={tmp_path / 'start.keras'}", "--learning_rate=0.05", "--clip_norm=0.5"
    train(tmp_path / "run", rows, *flags, *PLAIN, "--replay=0", "--epochs=3")
    own_network.compile(keras.optimizers.Adam(0.05, global_clipnorm=0.5))
    own_network.fit(pd.DataFrame(rows), epochs=3, shuffle=False, verbose=0)

    trained = load_model(tmp_path / "run")
    for fitted, other in zip(own_network.get_weights(), trained.get_weights(), strict=True):
        np.testing.assert_allclose(fitted, other, atol=1e-4)
    assert np.abs(own_network.get_weights()[0] - before[0]).max() > 0.1
    assert trained.has_word_output


@pytest.mark.external
def test_answers_give_a_checkpoint_a_word_output_and_a_calibration_that_resumes(
    checkpoints, tmp_path, monkeypatch
):
    own = sets._own_answers
    monkeypatch.setattr(sets, "_own_answers", lambda name: own(name)[::8])
    rows = [row for n in range(5) for row in answers(f"boat {n}", "red", "blue")]
    flags = f"--model={checkpoints['bert']}", "--decay=none", "--warmup=0", "--checkpoint_steps=2"
    result = train(tmp_path / "whole", rows, *flags, "--max_steps=4")
    assert "2 of 10 answers are held out" in result.err and "of the false ones pass" in result.err
    assert [check["step"] for check in metrics(tmp_path / "whole")["verify_checks"]] == [0, 2, 4]
    last, previous = (
        load_file(tmp_path / "whole" / name)
        for name in (files.LAST_FILE, "last.previous.safetensors")
    )
    assert last[CALIBRATION].tolist() not in ([1, 0], previous[CALIBRATION].tolist())

    # With no flagfile it has the flagfile's settings, so that only adapters train.
    settings = json.loads((tmp_path / "whole/run.json").read_text())["config"]["optimization"]
    recipe = config_of("--flagfile=verify", *flags[1:], "--train_data=a", "--output_dir=b")
    assert settings == vars(recipe.optimization) | {"max_steps": 4}

    (tmp_path / "whole").rename(tmp_path / "stopped")
    (tmp_path / "whole").mkdir()
    (tmp_path / "stopped" / files.LAST_FILE).rename(tmp_path / "whole" / files.LAST_FILE)
    assert "from step 2" in train(tmp_path / "stopped", rows, *flags, "--max_steps=4").err
    assert_same_checkpoint(tmp_path / "stopped", tmp_path / "whole")
    rows = [row | {"spans": []} for row in rows]
    assert "other pairs in" in train(tmp_path / "stopped", rows, *flags, status=2).err


PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.external
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kB only on Linux")
def test_the_flagfile_verify_trains_the_preset_on_long_answers_in_6_gb_without_forgetting(tmp_path):
    written = Path(__file__).parents[2] / "trainers/presets/data/answers/dev.jsonl"
    rows = [json.loads(line) for line in written.read_text("utf-8").splitlines()[::14]]
    chunks = [
        [row["document"]] if isinstance(row["document"], str) else row["document"] for row in rows
    ]
    others = [chunk for own in chunks[:4] for chunk in own]  # so that each reading is full
    rows = [row | {"document": own + others} for row, own in zip(rows, chunks, strict=True)]
    write_rows(rows, str(tmp_path / "answers.jsonl"))
    flags = "--flagfile=verify", "--train_data=answers.jsonl", "--output_dir=run"
    # A child's peak starts at its parent's size, so a small process stands in between.
    command = [sys.executable, "-c", PEAK_MEMORY, sys.executable, "-m", "tfnli", "train", *flags]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    kilobytes = int(result.stdout.split()[-1])
    first, *_, last = checks = metrics(tmp_path / "run")["verify_checks"]
    print(f"{kilobytes / 1e6:.1f} GB", checks)
    assert kilobytes < 6e6
    errors = [check["false_passed"] + check["true_rejected"] for check in (first, last)]
    assert errors[1] < errors[0] + 0.1


def test_a_run_that_makes_verify_worse_says_so(caplog):
    def check(step, false_passed):
        return {"step": step, "false_passed": false_passed, "true_rejected": 0.1}

    preparation._report_on_verify(Progress(step=9, verify_checks=[check(0, 0.1), check(9, 0.15)]))
    assert "worse" not in caplog.text
    preparation._report_on_verify(Progress(step=9, verify_checks=[check(0, 0.1), check(9, 0.4)]))
    assert "made `verify` worse" in caplog.text


def test_graphs_added_under_a_word_output_change_nothing_at_first_and_then_learn():
    start = new_model(load_encoder("tiny"), Architecture(word_output=True), ["yes", "no"])
    graphs = Architecture(correspondence_layers=1, syntax_layers=1, pooling_dim=4, dropout=0)
    model = extend_model(start, graphs)
    columns = tf.constant(["The boat is red."]), tf.constant(["The boat is blue."])
    features = pad(model.preprocessor(*columns)[0])
    np.testing.assert_allclose(model.word_logits(features), start.word_logits(features), atol=1e-6)

    kernel = model.composition.layers["word_classifier"].hidden_dense.kernel
    kernel.assign(kernel + 0.1)
    with tf.GradientTape() as tape:
        judged = networks.outputs(model.network, features, training=True)["word_logits"]
    weights = [
        model.composition.layers[name].weights[0] for name in ("correspondence_gcn", "syntax_gcn")
    ]
    assert all(np.any(gradient) for gradient in tape.gradient(judged, weights))
