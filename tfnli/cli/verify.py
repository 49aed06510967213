"""`tfnli verify`."""

import functools

from absl import flags as absl_flags

from tfnli.cli.row_commands import answer_rows, define_row_flags
from tfnli.data import ClaimOptions, read_texts
from tfnli.tasks.rows import verify_rows
from tfnli.tasks.verification import check_threshold


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    absl_flags.DEFINE_float(
        "threshold", 0.5, "the support or contradiction that decides a verdict", flag_values=flags
    )
    define_row_flags(flags, ClaimOptions, "rows of a document and a claim")


def run(flags: absl_flags.FlagValues) -> None:
    """Write each row with its scores, verdict and evidence, in input order."""
    check_threshold(flags.threshold)
    answer = functools.partial(verify_rows, threshold=flags.threshold)
    answer_rows(flags, ClaimOptions, read_texts, answer)
