"""Write a table as Markdown or LaTeX. Whatever its text holds stays text."""

import re

from tfnli.experiments.summary import Sheet

LEGEND = (
    "Percentages: the mean ± the standard deviation over n seeds. p is a two-sided t-test against "
    "the row's baseline, paired by seed."
)
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", "→": r"$\rightarrow$", "−": "$-$", "α": r"$\alpha$"},
}


def escape_markdown(text: str) -> str:
    """One line in which nothing is markup. An underscore inside a word is none."""
    return re.sub(r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_markdown(sheet: Sheet) -> str:
    """The title in bold, the table, and its note."""
    header, *rows = (f"| {' | '.join(map(escape_markdown, row))} |" for row in sheet.rows)
    table = "\n".join([header, "|---" * len(sheet.rows[0]) + "|", *rows])
    parts = f"**{escape_markdown(sheet.title)}**", table, escape_markdown(sheet.note)
    return "\n\n".join(filter(None, parts)) + "\n"


def as_latex(sheet: Sheet) -> str:
    """A `table` environment that needs no package."""

    def escape(text: str) -> str:
        spelled = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
        return re.sub("-(?=-)", "-{}", spelled)  # two hyphens would become a dash

    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in sheet.rows)
    lines = [
        *(r"\begin{table}", r"\centering"),
        rf"\begin{{tabular}}{{l{'r' * (len(sheet.rows[0]) - 1)}}}",
        *(r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"),
        rf"\caption{{{escape(f'{sheet.title}. {sheet.note}')}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
