"""Everything that can be asked of a model that scores pairs. Importable without TensorFlow."""

import abc
from collections.abc import Iterable, Mapping
from typing import Any

from tfnli.data import TextOptions, rows_of
from tfnli.errors import UserError
from tfnli.evaluation import Evaluated
from tfnli.prediction import Prediction
from tfnli.tasks.classification import Classification, Labels, Question
from tfnli.tasks.evaluating import evaluate_rows, labelled_rows
from tfnli.tasks.explanation import Explanation, explain_pair
from tfnli.tasks.odds import require_entailment
from tfnli.tasks.text_warnings import warning_of
from tfnli.tasks.verify import Verifying


class Tasks(Verifying, abc.ABC):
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
        require_entailment(self.labels, "classify")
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
        rows = list(rows_of(texts, TextOptions.roles))
        hypotheses = question.hypotheses
        with warning_of((row.texts for row in rows), english_only=self.english_only):
            found = self.predict_many([(*row.texts, each) for row in rows for each in hypotheses])
        step = len(hypotheses)
        return [question.answer(found[n : n + step]) for n in range(0, len(found), step)]

    def explain(self, premise: str, hypothesis: str) -> Explanation:
        """The prediction, with how far it rests on each word. A notebook shows it as a page."""
        pair = next(rows_of([(premise, hypothesis)])).texts
        with warning_of([pair], english_only=self.english_only):
            return explain_pair(self.predict_many, self._read, *pair)

    def evaluate(
        self, pairs: Any, *, show_progress: bool = False, **options: Any
    ) -> dict[str, Any]:
        """The report that `tfnli evaluate --json` prints.

        Args:
            pairs: rows of a premise, a hypothesis and a `label`; of a text and a `label`; or of a
                document, a claim and `supported`.
            show_progress: show a progress bar.
            options: `slice_by`, for all but claims; for texts, `labels`, `template`, `none_label`
                and `none_threshold`; for claims, `threshold`.
        """
        kind, rows = labelled_rows(pairs)
        return evaluate_rows(self, kind, rows, show_progress=show_progress, **options).report

    def evaluated(self, pairs: Any, *, show_progress: bool = False, **options: Any) -> Evaluated:
        """That report with a list of the predictions, for `evaluation.compare_as_html`."""
        kind, rows = labelled_rows(pairs)
        report, predictions = evaluate_rows(
            self, kind, rows, show_progress=show_progress, **options
        )
        return Evaluated(report, list(predictions))

    def _read(self, premise: str, hypothesis: str) -> Mapping[str, Any]:
        """The outputs of the `reading` signature for one pair."""
        raise UserError(f"this {type(self).__name__} cannot show its reading. Use tfnli.load.")

    def _checked_pairs(self, pairs: Iterable[Any]) -> list[tuple[str, str]]:
        """Any kind of rows as tuples, with a warning of those that the model cannot read."""
        texts = [row.texts for row in rows_of(pairs)]
        with warning_of(texts, english_only=self.english_only):
            return texts
