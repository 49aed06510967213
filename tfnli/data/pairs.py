"""What a row of data becomes."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Pair:
    """Two sentences, exactly as they were written.

    Attributes:
        label: A canonical name, or None for a row without one.
        fields: The row's own fields, untouched and in order.
        place: Where the row is, such as "pairs.csv, line 7".
    """

    premise: str
    hypothesis: str
    label: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)
    place: str = ""


@dataclass(frozen=True)
class TextRow:
    """A row's texts, one for each role of the options that it was read with."""

    texts: tuple[str, ...]
    fields: Mapping[str, Any] = field(hash=False)
    place: str


@dataclass(frozen=True)
class BadRow:
    """A row that holds no usable text, with as much of it as could be read."""

    fields: Mapping[str, Any] = field(hash=False)
    place: str
    reason: str


def fingerprint(pairs: Iterable[Pair]) -> str:
    """The SHA-256 of the sentences and labels, in order, whatever file they came from."""
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(json.dumps([pair.premise, pair.hypothesis, pair.label]).encode())
    return digest.hexdigest()
