"""Zero-shot labels: each label becomes a hypothesis, and the text is its premise."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfnli.errors import UserError
from tfnli.prediction import Prediction
from tfnli.tasks.odds import entailment_odds

DEFAULT_TEMPLATE = "This text is about {}."


@dataclass(frozen=True)
class Classification:
    """The likeliest label, every label's probability, and the labels that apply.

    Attributes:
        labels: `(label,)`; with `multi_label`, those that reach the threshold, likeliest first.
    """

    label: str
    probabilities: dict[str, float]
    labels: tuple[str, ...]
    truncated: bool


@dataclass(frozen=True)
class Question:
    """The labels to choose from, and how to ask about them."""

    labels: Sequence[str]
    template: str = DEFAULT_TEMPLATE
    multi_label: bool = False
    threshold: float = 0.5

    def __post_init__(self) -> None:
        given = self.labels.split(",") if isinstance(self.labels, str) else self.labels
        labels = tuple(label.strip() for label in given)
        object.__setattr__(self, "labels", labels)
        if not labels or not all(labels) or len(set(labels)) < len(labels):
            raise UserError(
                f"--labels={','.join(labels)}: name each label once, and none empty, as in "
                "--labels=sport,politics,science."
            )
        if len(labels) == 1 and not self.multi_label:
            raise UserError(
                f"{labels[0]!r} is the only label, so it would always win. Give more, or ask "
                "whether it applies with --multi_label."
            )
        if "{}" not in self.template:
            raise UserError(
                f"--template={self.template!r} has no {{}} to put the label in. Write it like "
                f"{DEFAULT_TEMPLATE!r}."
            )
        if not 0 <= self.threshold <= 1:
            raise UserError(f"--threshold={self.threshold}: give a number from 0 to 1.")

    @property
    def hypotheses(self) -> list[str]:
        """One for each label. Other braces in the template are text."""
        return [self.template.replace("{}", label) for label in self.labels]

    def answer(self, predictions: Sequence[Prediction]) -> Classification:
        """Combine one text's predictions for `hypotheses`."""
        if self.multi_label:
            # Models call many fitting topics neutral, so entailment is weighed against denial.
            odds = [_odds_against_denial(prediction) for prediction in predictions]
            scores = [value / (1 + value) for value in odds]
        else:
            odds = [entailment_odds(prediction) for prediction in predictions]
            total = sum(odds)
            scores = [value / total for value in odds]
        probabilities = dict(zip(self.labels, scores, strict=True))
        ranked = sorted(probabilities, key=lambda label: -probabilities[label])
        reaching = [label for label in ranked if probabilities[label] >= self.threshold]
        return Classification(
            ranked[0],
            probabilities,
            tuple(reaching if self.multi_label else ranked[:1]),
            any(prediction.truncated for prediction in predictions),
        )


def _odds_against_denial(prediction: Prediction) -> float:
    has_denial = "contradiction" in prediction.probabilities
    return entailment_odds(prediction, ignoring="neutral" if has_denial else "")
