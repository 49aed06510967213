"""`tfnli predict`."""

import itertools

from absl import flags as absl_flags

import tfnli
from tfnli.cli.data_flags import define_data_flags, read_options
from tfnli.cli.flagfiles import require
from tfnli.cli.model_flags import define_model_flags
from tfnli.data import read_rows_to_predict, write_rows
from tfnli.tasks.rows import predict_rows


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    define_model_flags(flags)
    absl_flags.DEFINE_string("data", None, "the pairs: a file, - or tfds:NAME:SPLIT", flags)
    absl_flags.DEFINE_string(
        "output", None, "write a .jsonl, .csv, .tsv or .xlsx file, not standard output", flags
    )
    define_data_flags(flags)


def run(flags: absl_flags.FlagValues) -> None:
    """Write each row with its prediction, in input order."""
    require(flags, "model", "data")
    rows = read_rows_to_predict(flags.data, read_options(flags))
    first = list(itertools.islice(rows, 1))  # a fault in the file shows before the model loads
    nli = tfnli.load(flags.model, model_labels=flags.model_labels)
    write_rows(predict_rows(nli, itertools.chain(first, rows)), flags.output)
