"""Whether a TSV's quotation marks wrap its cells (Excel, pandas) or are text (GLUE)."""

import re
from collections.abc import Sequence

from tfnli.errors import UserError, named

_CELL = re.compile(r'"(?P<quoted>(?:[^"]++|"")*+)"(?=[\t\r\n]|\Z)|[^\t\r\n]+')
_LINE_BREAK = re.compile(r"[\r\n]+")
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
        elif "\t" in inside and _lies_in_whole_rows(cell, len(header)):
            for_none += 1  # one cell opens a quotation and another closes one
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
        f"of the text.\nPass {named('quoting', 'none')} if they are, or {named('quoting', 'csv')} "
        "if a spreadsheet added them."
    )


def _lies_in_whole_rows(cell: re.Match[str], width: int) -> bool:
    """Whether each line that the match touches is a full row when read without quoting."""
    text = cell.string
    start = max(text.rfind("\n", 0, cell.start()), text.rfind("\r", 0, cell.start())) + 1
    end = _LINE_BREAK.search(text, cell.end())
    lines = _LINE_BREAK.split(text[start : end.start() if end else None])
    return all(line.count("\t") == width - 1 for line in lines)
