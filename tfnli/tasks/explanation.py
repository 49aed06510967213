"""What a model made of one pair, as data and as a page."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tfnli.pages import render, write_page
from tfnli.prediction import Prediction
from tfnli.tasks.diagram import Word, lay_out

_SENTENCES = {1: "premise", 2: "hypothesis"}


@dataclass(frozen=True)
class Explanation:
    """A prediction with the words behind it, the premise's first. A notebook shows its page."""

    premise: str
    hypothesis: str
    prediction: Prediction
    words: tuple[Word, ...]

    def to_html(self) -> str:
        """The whole page. It has no scripts and loads nothing."""
        return render("explanation_page.html", form=None, **self._values())

    def save(self, path: str | Path) -> None:
        """Write the page to a file."""
        write_page(Path(path).expanduser(), self.to_html())

    def _repr_html_(self) -> str:
        return render("explanation.html", **self._values())

    def _values(self) -> dict[str, Any]:
        return {"explanation": self, "diagram": lay_out(self.words)}


def form_page(premise: str, hypothesis: str, answer: Explanation | str = "") -> str:
    """A form that holds the pair, above its explanation or the reason why there is none."""
    form = {"premise": premise, "hypothesis": hypothesis, "problem": ""}
    if isinstance(answer, str):
        return render("explanation_page.html", form=form | {"problem": answer}, explanation=None)
    return render("explanation_page.html", form=form, **answer._values())


def read_words(reading: Mapping[str, Any]) -> tuple[Word, ...]:
    """The words of the one pair in the outputs of `Model.reading_function`."""
    row = {name: np.asarray(values)[0].tolist() for name, values in reading.items()}
    return tuple(
        Word(
            text=row["words"][index].decode("utf-8", "replace"),
            sentence=_SENTENCES[sentence_id],
            word_id=row["word_ids"][index],
            shared=bool(row["overlaps"][index]),
            head=row["heads"][index] if row["heads"][index] >= 0 else None,
            relation=row["relations"][index].decode(),
            alpha=row["alpha"][index] if "alpha" in row else None,
        )
        for index, sentence_id in enumerate(row["sentence_ids"])
        if sentence_id
    )
