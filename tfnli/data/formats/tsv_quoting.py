"""Whether a TSV's quotation marks wrap its cells (Excel, pandas) or are text (GLUE)."""

import re
from collections.abc import Sequence

from tfnli.errors import UserError

_CELL = re.compile(r'"(?P<quoted>(?:[^"]++|"")*+)"(?=[\t\r\n]|\Z)|[^\t\r\n]+')
_COLUMNS_OF_UNQUOTED_SETS = {"sentence1_binary_parse", "#1 String", "pair_ID", "Lexical Semantics"}


def guess_quoting(sample: str, header: Sequence[str], place: str) -> str:
    """Weigh the evidence in some lines of a file, and return "csv" or "none"."""
    for_csv = for_none = 0
    wrapped: list[str] = []  # cells whose quotation marks could be either
    bare: list[str] = []
    for cell in _CELL.finditer(sample):
        inside = cell["quoted"]
        if inside is None:
            # A program that quotes would have wrapped a cell with a quotation mark in it.
            for_none += '"' in cell[0]
            bare.append(cell[0])
        elif "\t" in inside and _line_at(sample, cell.start()).count("\t") == len(header) - 1:
            for_none += 1  # the line is a whole row: one cell opens a quotation, another closes one
        elif not inside or re.search(r'["\t\r\n]', inside):
            for_csv += 1
        else:
            wrapped.append(inside)
    if for_csv or for_none:
        return "csv" if for_csv > for_none else "none"

    if len(wrapped) >= 2 and not any(" " in cell for cell in bare):
        return "csv"  # every sentence is wrapped
    # Excel wraps exactly the cells that hold a comma.
    like_excel = all("," in cell for cell in wrapped) and not any("," in cell for cell in bare)
    if not like_excel or header[0] == "index" or _COLUMNS_OF_UNQUOTED_SETS & set(header):
        return "none"
    if len(wrapped) >= 3:
        return "csv"
    raise UserError(
        f'{place}: cannot tell whether the quotation marks around "{wrapped[0][:40]}" are part '
        "of the text.\nPass --quoting=none if they are, or --quoting=csv if a spreadsheet added "
        "them."
    )


def _line_at(text: str, position: int) -> str:
    start = max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1
    end = re.compile(r"[\r\n]|\Z").search(text, position)
    return text[start : end.start() if end else None]
