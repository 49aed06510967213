"""Predict and evaluate with a loaded model."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from tfnli.data import Pair
from tfnli.evaluation import check_scorable, score
from tfnli.prediction import Prediction
from tfnli.text.batching import batches_by_length, to_columns

logger = logging.getLogger(__name__)

# Premises and hypotheses in, the serving signature's outputs out.
Signature = Callable[[np.ndarray, np.ndarray], Mapping[str, Any]]

_PAIRS_PER_BATCH = 48


class Predictor:
    """What `tfnli.load` returns. `labels` are the model's classes, in its own order."""

    def __init__(self, signature: Signature, labels: Sequence[str]) -> None:
        self._signature = signature
        self.labels = tuple(labels)

    def predict(self, premise: str, hypothesis: str) -> Prediction:
        """Label one pair."""
        return self.predict_many([(premise, hypothesis)])[0]

    def predict_many(
        self, pairs: Iterable[Any], *, show_progress: bool = False
    ) -> list[Prediction]:
        """Label `(premise, hypothesis)` tuples, `Pair`s, or mappings with those keys, in order."""
        texts = [_texts(pair, index) for index, pair in enumerate(pairs)]
        predictions: dict[int, Prediction] = {}
        bar = tqdm(
            total=len(texts), unit=" pairs", disable=not show_progress, delay=2, mininterval=2
        )
        with bar:
            for group in batches_by_length(texts, _PAIRS_PER_BATCH):
                outputs = self._signature(*to_columns([texts[index] for index in group]))
                columns = (np.asarray(outputs[name]) for name in ("probabilities", "truncated"))
                for index, row, truncated in zip(group, *columns, strict=True):
                    by_label = dict(zip(self.labels, row.tolist(), strict=True))
                    predictions[index] = Prediction(
                        self.labels[row.argmax()], by_label, bool(truncated)
                    )
                bar.update(len(group))
        return [predictions[index] for index in range(len(texts))]

    def evaluate(
        self, pairs: Sequence[Pair], *, slice_by: Sequence[str] = (), show_progress: bool = False
    ) -> dict[str, Any]:
        """The report that `tfnli evaluate --json` prints, for labelled `pairs`."""
        check_scorable(pairs, self.labels, slice_by)
        predictions = self.predict_many(pairs, show_progress=show_progress)
        truncated = sum(prediction.truncated for prediction in predictions)
        if truncated:
            logger.warning("%d of %d pairs were too long and were shortened", truncated, len(pairs))
        report = score(pairs, [p.label for p in predictions], self.labels, slice_by=slice_by)
        return report | {"truncated": truncated}


def _texts(pair: Any, index: int) -> tuple[str, str]:
    if isinstance(pair, Pair):
        pair = (pair.premise, pair.hypothesis)
    elif isinstance(pair, Mapping):
        pair = (pair.get("premise"), pair.get("hypothesis"))
    match pair.tolist() if isinstance(pair, np.ndarray) else pair:
        case (str(premise), str(hypothesis)):
            return premise, hypothesis
    raise TypeError(
        f"pair {index} is {pair!r:.100}. Give each pair as two strings: (premise, hypothesis)."
    )
