"""A user's own callbacks, and a user's own network."""

import contextlib

import keras
import numpy as np
import pytest

import tfnli
from tests.training.runs import assert_same_checkpoint, metrics
from tfnli import layers
from tfnli.data import write_rows
from tfnli.models import NLIClassifier, PairPreprocessor
from tfnli.tasks.classification import Question
from tfnli.training import Optimization, TrainingConfig, train
from tfnli.training.checkpoints import Progress
from tfnli.training.reporting import Reporting
from tfnli.training.sets import make_sets, read_rows

X = {"premise": ["A dog runs."], "hypothesis": ["A dog moves."]}


def config(folder, max_steps, **options):
    return TrainingConfig(
        **{"encoder": "tiny"} | options,
        train_data="sample:train",
        max_train_pairs=16,
        eval_data="sample:dev",
        max_eval_pairs=6,
        eval_steps=4,
        output_dir=str(folder),
        optimization=Optimization(
            max_steps=max_steps, batch_size=8, warmup=0, decay="none", learning_rate=0.01
        ),
    )


class Recorder(keras.callbacks.Callback):
    def __init__(self, stop_after=None):
        super().__init__()
        self.rates, self.epochs, self.stop_after = [], [], stop_after

    def on_train_batch_end(self, batch, logs=None):
        self.rates.append(logs["learning_rate"])
        if len(self.rates) == self.stop_after:
            self.model.stop_training = True

    def on_epoch_end(self, epoch, logs=None):
        self.epochs.append((epoch, len(self.rates), logs.get("val_loss")))


def test_a_callback_stops_a_run_that_then_resumes_in_the_middle_of_an_epoch(tmp_path):
    stopper = Recorder(stop_after=3)
    assert train(config(tmp_path / "run", 10), [stopper]).step == 3
    assert isinstance(stopper.model, NLIClassifier) and metrics(tmp_path / "run")["step"] == 3

    recorder = Recorder()
    halving = keras.callbacks.LearningRateScheduler(lambda epoch: 0.01 / 2**epoch)
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True)
    others = keras.callbacks.CSVLogger(tmp_path / "log.csv"), keras.callbacks.TensorBoard(tmp_path)
    progress = train(config(tmp_path / "run", 10), [halving, recorder, saving, *others])
    losses = [evaluation["loss"] for evaluation in progress.evaluations]
    assert recorder.epochs == [(0, 1, losses[0]), (1, 5, losses[1]), (2, 7, losses[2])]
    assert recorder.rates == pytest.approx([0.01] + [0.005] * 4 + [0.0025] * 2)
    assert "val_accuracy" in (tmp_path / "log.csv").read_text()
    assert tfnli.load(tmp_path / "best.keras").labels == recorder.model.labels


@pytest.mark.external
def test_a_users_own_network_trains_resumes_and_loads(tmp_path):
    preprocessor = PairPreprocessor.from_preset("tiny")
    x = preprocessor.inputs()
    words = keras.layers.Embedding(64, 4)(x["word_ids"] % 64 * x["overlaps"])
    vectors = layers.SentenceMaxPooling()(keras.layers.Dropout(0.2)(words), x["sentence_ids"])
    network = keras.Model(dict(x), layers.PairClassifier(3)(*vectors))
    mine = NLIClassifier(network, preprocessor, ["entailment", "neutral", "contradiction"])
    mine.tasks = {"classify": Question({"money": "", "sport": "ball games"}, "On {}.").to_json()}
    mine.compile(keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(1.0, 5)))
    mine.save(tmp_path / "mine.keras")

    options = {"encoder": None, "model": str(tmp_path / "mine.keras")}
    for folder, steps in ("unbroken", 8), ("resumed", 4), ("resumed", 8):
        recorder = Recorder()
        train(config(tmp_path / folder, steps, **options), [recorder])
    assert len(recorder.rates) == 4
    assert_same_checkpoint(tmp_path / "unbroken", tmp_path / "resumed")
    assert not np.allclose(recorder.model(X), mine(X), atol=1e-3)
    assert tfnli.load(tmp_path / "resumed").labels == mine.labels

    write_rows([{"text": "We won.", "label": "sport"}], str(tmp_path / "more.csv"))
    more = TrainingConfig(train_data=tmp_path / "more.csv", output_dir=tmp_path / "more", **options)
    # More texts are asked about as the model's earlier ones were.
    assert make_sets(more, read_rows(more), mine.tasks, verifies=False).tasks == mine.tasks


def test_the_bar_shows_the_true_speed_of_batches_that_differ_in_size(capsys):
    progress = Progress(step=1, pairs=1000, seconds=1.0)  # resumed
    with contextlib.ExitStack() as resources:
        reporting = Reporting(progress, 3, None, resources)
        reporting.on_train_begin()
        for pairs in (2, 22):
            progress.count(0.5, pairs, seconds=1.0)
            reporting.on_train_batch_end(0)
    assert ", 12 pairs/s" in capsys.readouterr().err
