"""`tfnli classify`."""

import functools

from absl import flags as absl_flags

from tfnli.cli.flagfiles import require
from tfnli.cli.row_commands import answer_rows, define_row_flags
from tfnli.data import TextOptions, read_texts
from tfnli.tasks.classification import DEFAULT_TEMPLATE, Question
from tfnli.tasks.rows import classify_rows


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    absl_flags.DEFINE_list("labels", None, "the labels to choose from, as in sport,science", flags)
    absl_flags.DEFINE_string(
        "template", DEFAULT_TEMPLATE, "the hypothesis, with {} for the label", flags
    )
    absl_flags.DEFINE_boolean(
        "multi_label", False, "judge each label on its own; the prediction is a list", flags
    )
    absl_flags.DEFINE_float(
        "threshold", 0.5, "the probability at which --multi_label lists a label", flag_values=flags
    )
    define_row_flags(flags, TextOptions, "rows of one text")


def run(flags: absl_flags.FlagValues) -> None:
    """Write each row with its label, in input order."""
    require(flags, "labels")
    question = Question(flags.labels, flags.template, flags.multi_label, flags.threshold)
    answer_rows(flags, TextOptions, read_texts, functools.partial(classify_rows, question=question))
