"""Write a table as Markdown or LaTeX. Whatever its text holds stays text."""

import re

from tabulate import LATEX_ESCAPE_RULES, tabulate

from tfnli.experiments.summary import Sheet

LEGEND = (
    "Percentages: the mean ± the standard deviation over n seeds. p is a two-sided t-test against "
    "the row's baseline, paired by seed."
)
_LATEX = str.maketrans(
    LATEX_ESCAPE_RULES
    | {"|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "→": r"$\rightarrow$", "−": "$-$", "α": r"$\alpha$"}
)


def escape_markdown(text: str) -> str:
    """One line in which nothing is markup. An underscore inside a word is none."""
    return re.sub(r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_markdown(sheet: Sheet) -> str:
    """The title in bold, the table, and its note."""
    rows = [list(map(escape_markdown, row)) for row in sheet.rows]
    table = tabulate(rows, "firstrow", "github", stralign=None, disable_numparse=True)
    parts = f"**{escape_markdown(sheet.title)}**", table, escape_markdown(sheet.note)
    return "\n\n".join(filter(None, parts)) + "\n"


def as_latex(sheet: Sheet) -> str:
    """A `table` environment that needs no package."""
    rows = [list(map(_escape_latex, row)) for row in sheet.rows]
    sides = ["left"] + ["right"] * (len(rows[0]) - 1)
    table = tabulate(rows, "firstrow", "latex_raw", colalign=sides, disable_numparse=True)
    caption = _escape_latex(f"{sheet.title}. {sheet.note}")
    return f"\\begin{{table}}\n\\centering\n{table}\n\\caption{{{caption}}}\n\\end{{table}}\n"


def _escape_latex(text: str) -> str:
    spelled = " ".join(text.split()).translate(_LATEX)
    return re.sub("-(?=-)", "-{}", spelled)  # two hyphens would become a dash
