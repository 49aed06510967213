"""What `verify` returns."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from tfnli.pages import render

_PASSING = ("supported", "no_claim")


@dataclass(frozen=True)
class Passage:
    """A stretch of a source: `text` is `chunks[chunk][start:end]`. A lone string is chunk 0."""

    text: str
    start: int
    end: int
    chunk: int = 0


@dataclass(frozen=True)
class Evidence:
    """The passages of the document that each score rests on, however low it is."""

    support: tuple[Passage, ...]
    contradiction: tuple[Passage, ...]


@dataclass(frozen=True)
class SentenceVerification:
    """The result for one sentence of a claim: `text` is `claim[start:end]`."""

    text: str
    start: int
    end: int
    support: float
    contradiction: float | None
    verdict: str
    evidence: Evidence

    @property
    def passed(self) -> bool:
        """Whether the sentence is supported, or asserts nothing."""
        return self.verdict in _PASSING


@dataclass(frozen=True)
class Verification:
    """A claim has the support of its weakest sentence, and the contradiction of its worst.

    A notebook shows it as a page.

    Attributes:
        contradiction: None if the model has no such label.
        verdict: "supported", "contradicted", "conflicting" (both), "unsupported" (neither), or
            "no_claim" if nothing is asserted.
        truncated: whether some evidence was too long for the model and was shortened.
    """

    support: float
    contradiction: float | None
    verdict: str
    evidence: Evidence
    sentences: tuple[SentenceVerification, ...]
    truncated: bool

    @property
    def passed(self) -> bool:
        """Whether the answer says nothing but what its sources support."""
        return self.verdict in _PASSING

    def to_dict(self) -> dict[str, Any]:
        """The fields that `tfnli verify` adds to a row."""
        return json.loads(json.dumps(dataclasses.asdict(self)))

    def _repr_html_(self) -> str:
        return render("verification.html", rows=[{"result": self.to_dict()}], summary=None)
