"""A page of answers, each marked sentence by sentence beside its evidence."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from tfnli.data import BadRow, TextRow
from tfnli.pages import render


class Page:
    """Gathers a file's results as they come. It keeps their evidence, and not their documents."""

    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []

    def add(self, row: TextRow | BadRow, result: Mapping[str, Any]) -> None:
        """`result` is a `Verification.to_dict()`, or has an `error`."""
        shown: dict[str, Any] = {"place": row.place, "result": result}
        if isinstance(row, TextRow):
            shown |= {"question": row.question, "chunked": not isinstance(row.texts[0], str)}
        self._rows.append(shown)

    def html(self) -> str:
        """One file with no scripts, which loads nothing."""
        verdicts = Counter(row["result"]["verdict"] or "not scored" for row in self._rows)
        return render("verification_page.html", rows=self._rows, summary=verdicts.most_common())
