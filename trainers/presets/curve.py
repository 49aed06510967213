"""Scores on dev sets as a preset trains, against the time that its updates have taken."""

import csv
from pathlib import Path
from typing import Any

import keras
import numpy as np
import written
from public import read
from sklearn.metrics import roc_auc_score

from tfnli.models.signatures import word_function
from tfnli.storage import read_json
from tfnli.tasks.verify import labelled_claims, training_pairs
from tfnli.tasks.verify.marks import marks_of
from tfnli.tasks.verify.scoring import in_characters

_POINTS, _MNLI_PAIRS = 3, 400


class Curve(keras.callbacks.Callback):
    """Adds a row to `path` three times in a run of one epoch."""

    def __init__(self, data: Path, run: Path, path: Path) -> None:
        super().__init__()
        self._run, self._path = run, path
        mnli = read(data, "mnli/dev_mismatched")[:_MNLI_PAIRS]
        self._mnli = sorted(mnli, key=lambda row: len(row["premise"]))
        answers = labelled_claims(written.answers("dev.jsonl"))
        self._answers = list(training_pairs(answers, together=5))

    def on_train_begin(self, logs: Any = None) -> None:
        self._predictor = self.model.predictor()
        self._words = word_function(self.model, self.model.text_path())
        metrics = self._run / "metrics.json"
        self._step = read_json(metrics)["step"] if metrics.exists() else 0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._step += 1
        if self._step % (self.params["steps"] // _POINTS) == 0:
            progress = read_json(self._run / "metrics.json")
            minutes = progress["seconds"] / progress["step"] * self._step / 60
            row = self._step, minutes, self._mnli_accuracy(), self._sentence_auc()
            with self._path.open("a", newline="") as file:
                writer = csv.writer(file)
                if not file.tell():
                    writer.writerow(["step", "minutes", "mnli_accuracy", "sentence_auc"])
                writer.writerow([round(value, 4) for value in row])

    def _mnli_accuracy(self) -> float:
        answers = self._predictor.predict_many(self._mnli)
        return np.mean([a.label == r["label"] for a, r in zip(answers, self._mnli, strict=True)])

    def _sentence_auc(self) -> float:
        """How well its worst word tells a false sentence of the dev answers from a true one."""
        is_false, scores = [], []
        for pair in self._answers:
            found = self._words([pair.premise], [pair.hypothesis])
            wrong = found["word_probabilities"].numpy()[0, :, 1:3].sum(axis=1)
            (ends,) = in_characters(pair.hypothesis, found["word_ends"].numpy()[0])
            marks = marks_of(pair)
            for number, needed in {mark.sentence: mark.needed for mark in marks}.items():
                own = [(ends > m.start) & (ends <= m.end) for m in marks if m.sentence == number]
                is_false.append(needed > 0)
                scores.append(wrong[np.any(own, axis=0)].max(initial=0))
        return roc_auc_score(is_false, scores)
