"""What `verify` returns."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any

from tfnli.tasks.verify.page import answer_as_html

_PASSING = ("supported", "no_claim")


@dataclass(frozen=True)
class Passage:
    """A stretch of a source: `text` is `chunks[chunk][start:end]`. A lone string is chunk 0.

    Attributes:
        source: that chunk's `id`, or else its metadata's `source`, if it has either.
        header: for a row of a table, the table's first line; for an item, the list's lead-in.
    """

    text: str
    start: int
    end: int
    chunk: int = 0
    source: str | None = None
    header: str | None = None


@dataclass(frozen=True)
class Evidence:
    """Of the passages that the model read, those closest to the claim, and to its wrong words."""

    support: tuple[Passage, ...]
    contradiction: tuple[Passage, ...]


@dataclass(frozen=True)
class Span:
    """Words that the sources do not back: `text` is `claim[start:end]`."""

    text: str
    start: int
    end: int
    support: float


class _Judged:
    verdict: str

    @property
    def passed(self) -> bool:
        """Whether it says nothing but what the sources support. `bool` gives the same."""
        return self.verdict in _PASSING

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class SentenceVerification(_Judged):
    """The result for one sentence of a claim: `text` is `claim[start:end]`."""

    text: str
    start: int
    end: int
    support: float
    contradiction: float | None
    verdict: str
    evidence: Evidence
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Verification(_Judged):
    """A claim has the support of its weakest word, and the contradiction of its worst.

    A notebook shows it as a page.

    Attributes:
        contradiction: None if the model has no such label.
        verdict: "supported", "contradicted", "unsupported", or "no_claim" if nothing is asserted.
        spans: the words that the sources do not back. There are some if and only if it failed.
        truncated: whether the model could not read some words, which then fail.
    """

    support: float
    contradiction: float | None
    verdict: str
    evidence: Evidence
    sentences: tuple[SentenceVerification, ...]
    spans: tuple[Span, ...]
    truncated: bool
    claim: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The fields that `tfnli verify` adds to a row."""
        fields = json.loads(json.dumps(dataclasses.asdict(self)))
        del fields["claim"]
        for shown, sentence in zip(fields["sentences"], self.sentences, strict=True):
            shown["passed"] = sentence.passed
        return {"passed": self.passed, **fields}

    def _repr_html_(self) -> str:
        return answer_as_html(self.claim, self.to_dict())
