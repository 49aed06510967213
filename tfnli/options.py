"""Frozen settings whose fields carry their own help and limits, and so can become flags."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from tfnli.errors import UserError, named


def option(
    default: Any,
    help: str,
    *,
    choices: Sequence[str] = (),
    minimum: float | None = None,
    below: float | None = None,
) -> Any:
    """A field of an `Options` dataclass."""
    limits = {"help": help, "choices": choices, "minimum": minimum, "below": below}
    return dataclasses.field(default=default, metadata=limits)


@dataclasses.dataclass(frozen=True)
class Options:
    """Checks each `option` against its limits."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, limits = getattr(self, field.name), field.metadata
            if value is None or not limits:
                continue
            given = named(field.name, value)
            if isinstance(value, float) and not math.isfinite(value):
                raise UserError(f"{given}: give a finite number.")
            if limits["choices"] and value not in limits["choices"]:
                raise UserError(f"{given}: choose from {', '.join(limits['choices'])}.")
            if limits["minimum"] is not None and value < limits["minimum"]:
                raise UserError(f"{given}: give at least {limits['minimum']}.")
            if limits["below"] is not None and value >= limits["below"]:
                raise UserError(f"{given}: give less than {limits['below']}.")
