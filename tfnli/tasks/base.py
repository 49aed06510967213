"""Everything that can be asked of a model that scores pairs. Importable without TensorFlow."""

import abc
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tfnli.data import ClaimOptions, Pair
from tfnli.errors import UserError
from tfnli.evaluation import Evaluated, check_scorable, score
from tfnli.prediction import Prediction
from tfnli.tasks.classification import Classification, Labels, Question
from tfnli.tasks.explanation import Explanation, read_words
from tfnli.tasks.text_warnings import warning_of
from tfnli.tasks.verification import Verification, verify_claims

logger = logging.getLogger(__name__)


class Tasks(abc.ABC):
    """The tasks, for any subclass that has `predict_many` and `labels`.

    Attributes:
        labels: the model's classes, in its own order.
        question: what `classify` asks when it is given no labels, if the model was trained or
            exported with some.
        english_only: whether to warn of text in other languages.
    """

    labels: tuple[str, ...]
    question: Question | None = None
    english_only: bool = True

    @abc.abstractmethod
    def predict_many(
        self, pairs: Iterable[Any], *, show_progress: bool = False
    ) -> list[Prediction]:
        """Label pairs, in order. An implementation starts with `self._checked_pairs(pairs)`."""

    def predict(self, premise: str, hypothesis: str) -> Prediction:
        """Label one pair."""
        return self.predict_many([(premise, hypothesis)])[0]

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
        self, text: str, labels: Labels | Question | None = None, **options: Any
    ) -> Classification:
        """Choose among `labels`. The options are those of `classify_many`."""
        return self.classify_many([text], labels, **options)[0]

    def classify_many(
        self,
        texts: Iterable[Any],
        labels: Labels | Question | None = None,
        *,
        template: str | None = None,
        multi_label: bool | None = None,
        threshold: float | None = None,
        none_label: str | None = None,
        none_threshold: float | None = None,
    ) -> list[Classification]:
        """Classify each text, in order. `Question` describes the options.

        Whatever is left out is the model's own, if it has a `question`, or else the default.
        """
        self._require_entailment("classify")
        if isinstance(texts, str):
            raise TypeError("classify_many takes a list of texts. For one text, use classify.")
        stored, labels = (labels, None) if isinstance(labels, Question) else (self.question, labels)
        question = Question.of(
            stored,
            labels,
            template=template,
            multi_label=multi_label,
            threshold=threshold,
            none_label=none_label,
            none_threshold=none_threshold,
        )
        rows = [(text,) for text in texts]
        hypotheses = question.hypotheses
        with warning_of(rows, english_only=self.english_only):
            found = self.predict_many((text, each) for (text,) in rows for each in hypotheses)
        step = len(hypotheses)
        return [question.answer(found[n : n + step]) for n in range(0, len(found), step)]

    def explain(self, premise: str, hypothesis: str) -> Explanation:
        """The prediction with each word's α, head and links. A notebook shows it as a page."""
        words = read_words(self._read(premise, hypothesis))
        return Explanation(premise, hypothesis, self.predict(premise, hypothesis), words)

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

    def _read(self, premise: str, hypothesis: str) -> Mapping[str, Any]:
        """The outputs of the `reading` signature for one pair."""
        raise UserError(f"this {type(self).__name__} cannot show its reading. Use tfnli.load.")

    def _checked_pairs(self, pairs: Iterable[Any]) -> list[tuple[str, str]]:
        """Any kind of rows as tuples, with a warning of those that the model cannot read."""
        texts = [_texts(pair, index, ("premise", "hypothesis")) for index, pair in enumerate(pairs)]
        with warning_of(texts, english_only=self.english_only):
            return texts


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
