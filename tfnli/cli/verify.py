"""`tfnli verify`."""

import functools

from absl import flags as absl_flags

from tfnli.cli.row_commands import answer_rows, define_row_flags
from tfnli.data import ClaimOptions, read_texts
from tfnli.pages import page_path, write_page
from tfnli.tasks.rows import verify_rows
from tfnli.tasks.verify import DEFAULT_THRESHOLD, check_threshold
from tfnli.tasks.verify.page import Page


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    absl_flags.DEFINE_float(
        "threshold",
        DEFAULT_THRESHOLD,
        "the support or contradiction that decides a verdict",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "html", None, "also write a page: each answer's sentences, beside their evidence", flags
    )
    define_row_flags(flags, ClaimOptions, "rows of a document, a claim and maybe a question")


def run(flags: absl_flags.FlagValues) -> None:
    """Write each row with its scores, verdict and evidence, in input order."""
    check_threshold(flags.threshold)
    path, page = page_path(flags.html, "html") if flags.html is not None else None, Page()
    answer = functools.partial(verify_rows, threshold=flags.threshold)
    answer_rows(flags, ClaimOptions, read_texts, answer, on_result=page.add if path else None)
    if path:
        write_page(path, page.html())
