"""Bounds far above real use, so that a wrong or damaged file is refused quickly."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

MAX_ROW_CHARACTERS = 20_000_000
MAX_CELLS = 100_000
MAX_EMPTY_ROWS = 2**20  # one after another; a whole sheet has as many
MAX_JSON_DEPTH = 100
MAX_WORKBOOK_BYTES = 2**30  # unpacked
MAX_ROWS_ABOVE_HEADER = 100
MAX_LABELS = 1_000
MAX_LABEL_CHARACTERS = 1_000

ROW_TOO_LONG = f"the row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters."
TOO_MUCH_SPACE = (
    f"the empty space goes past the limit of {MAX_EMPTY_ROWS:,} rows or {MAX_ROW_CHARACTERS:,} "
    "characters. Remove it."
)

_Item = TypeVar("_Item")


def characters(value: Any) -> int:
    """How much text a value holds, in its lists and mappings too."""
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, list | tuple | Mapping):
        return sum(map(characters, value.values() if isinstance(value, Mapping) else value))
    return 1


def take(
    items: Iterable[_Item], most: int, size: Callable[[_Item], int] = characters
) -> Iterator[_Item]:
    """The next `most` items, or fewer once they hold as much text as one row may."""
    total = 0
    for _, item in zip(range(most), items, strict=False):
        yield item
        total += size(item)
        if total > MAX_ROW_CHARACTERS:
            return
