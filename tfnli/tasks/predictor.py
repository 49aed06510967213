"""Everything that can be asked of a loaded model."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tfnli.data import ClaimOptions, Pair, ReadOptions
from tfnli.errors import UserError
from tfnli.evaluation import Evaluated, check_scorable, score
from tfnli.prediction import Prediction
from tfnli.progress import progress_bar
from tfnli.tasks.classification import DEFAULT_TEMPLATE, Classification, Question
from tfnli.tasks.explanation import Explanation, read_words
from tfnli.tasks.verification import Verification, verify_claims
from tfnli.text.batching import batches_by_length, to_columns

logger = logging.getLogger(__name__)

# Premises and hypotheses in, the serving signature's outputs out.
Signature = Callable[[np.ndarray, np.ndarray], Mapping[str, Any]]

_PAIRS_PER_BATCH = 48


class Predictor:
    """What `tfnli.load` returns. `labels` are the model's classes, in its own order."""

    def __init__(
        self,
        signature: Signature,
        labels: Sequence[str],
        reading: Callable[[], Signature] | None = None,
    ) -> None:
        """`reading` makes the function that `explain` needs, and is called on first use."""
        self._signature = signature
        self._reading = functools.cache(reading) if reading else None
        self.labels = tuple(labels)

    def predict(self, premise: str, hypothesis: str) -> Prediction:
        """Label one pair."""
        return self.predict_many([(premise, hypothesis)])[0]

    def predict_many(
        self, pairs: Iterable[Any], *, show_progress: bool = False
    ) -> list[Prediction]:
        """Label `(premise, hypothesis)` tuples, `Pair`s, or mappings with those keys, in order."""
        texts = [_texts(pair, index, ReadOptions.roles) for index, pair in enumerate(pairs)]
        predictions: dict[int, Prediction] = {}
        bar = progress_bar(total=len(texts), unit=" pairs", disable=not show_progress, delay=2)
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

    def verify(self, document: str, claim: str, *, threshold: float = 0.5) -> Verification:
        """Whether `document`, of any length, supports or contradicts `claim`, and where."""
        return self.verify_many([(document, claim)], threshold=threshold)[0]

    def verify_many(self, rows: Iterable[Any], *, threshold: float = 0.5) -> list[Verification]:
        """Verify `(document, claim)` tuples, or mappings with those keys, in order."""
        self._require_entailment("verify")
        texts = [_texts(row, index, ClaimOptions.roles) for index, row in enumerate(rows)]
        three_way = "contradiction" in self.labels
        return verify_claims(self.predict_many, texts, threshold=threshold, three_way=three_way)

    def classify(
        self,
        text: str,
        labels: Sequence[str],
        *,
        template: str = DEFAULT_TEMPLATE,
        multi_label: bool = False,
        threshold: float = 0.5,
    ) -> Classification:
        """Choose among `labels`, each put in place of the template's `{}`, with no training."""
        return self.classify_many(
            [text], labels, template=template, multi_label=multi_label, threshold=threshold
        )[0]

    def classify_many(
        self,
        texts: Iterable[str],
        labels: Sequence[str],
        *,
        template: str = DEFAULT_TEMPLATE,
        multi_label: bool = False,
        threshold: float = 0.5,
    ) -> list[Classification]:
        """Classify each text, in order."""
        self._require_entailment("classify")
        if isinstance(texts, str):
            raise TypeError("classify_many takes a list of texts. For one text, use classify.")
        question = Question(labels, template, multi_label, threshold)
        hypotheses, pairs = question.hypotheses, []
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"text {index} is {text!r:.100}. Give each text as a string.")
            pairs += [(text, hypothesis) for hypothesis in hypotheses]
        predictions, step = self.predict_many(pairs), len(hypotheses)
        return [question.answer(predictions[n : n + step]) for n in range(0, len(pairs), step)]

    def explain(self, premise: str, hypothesis: str) -> Explanation:
        """The prediction with each word's α, head and links. A notebook shows it as a page."""
        if self._reading is None:
            raise UserError("this Predictor was made without `reading`. Use tfnli.load.")
        prediction = self.predict(premise, hypothesis)
        words = read_words(self._reading()(*to_columns([(premise, hypothesis)])))
        return Explanation(premise, hypothesis, prediction, words)

    def evaluate(
        self, pairs: Sequence[Pair], *, slice_by: Sequence[str] = (), show_progress: bool = False
    ) -> dict[str, Any]:
        """The report that `tfnli evaluate --json` prints, for labelled `pairs`."""
        return self.evaluated(pairs, slice_by=slice_by, show_progress=show_progress).report

    def evaluated(
        self, pairs: Sequence[Pair], *, slice_by: Sequence[str] = (), show_progress: bool = False
    ) -> Evaluated:
        """That report with the predictions behind it, for `evaluation.compare_as_html`."""
        check_scorable(pairs, self.labels, slice_by)
        predictions = self.predict_many(pairs, show_progress=show_progress)
        truncated = sum(prediction.truncated for prediction in predictions)
        if truncated:
            logger.warning("%d of %d pairs were too long and were shortened", truncated, len(pairs))
        report = score(
            pairs,
            [prediction.label for prediction in predictions],
            self.labels,
            slice_by=slice_by,
            probabilities=[prediction.probabilities for prediction in predictions],
        )
        return Evaluated(report | {"truncated": truncated}, predictions)

    def _require_entailment(self, task: str) -> None:
        if "entailment" not in self.labels:
            raise UserError(
                f"{task} needs a model with an `entailment` label, and this one has "
                f"{', '.join(self.labels)}. Give an NLI model."
            )


def _texts(pair: Any, index: int, roles: Sequence[str]) -> tuple[str, str]:
    if isinstance(pair, Pair):
        pair = (pair.premise, pair.hypothesis)
    elif isinstance(pair, Mapping):
        pair = tuple(map(pair.get, roles))
    match pair.tolist() if isinstance(pair, np.ndarray) else pair:
        case (str(first), str(second)):
            return first, second
    raise TypeError(
        f"pair {index} is {pair!r:.100}. Give each pair as two strings: ({', '.join(roles)})."
    )
