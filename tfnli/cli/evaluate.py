"""`tfnli evaluate`."""

import json

from absl import flags as absl_flags

import tfnli
from tfnli.cli.data_flags import define_data_flags, read_options
from tfnli.cli.flagfiles import require
from tfnli.cli.model_flags import define_model_flags
from tfnli.data import read_labelled
from tfnli.evaluation import format_report


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    define_model_flags(flags)
    absl_flags.DEFINE_string("data", None, "labelled pairs: a file, - or tfds:NAME:SPLIT", flags)
    absl_flags.DEFINE_list("slice_by", [], "also report accuracy by these columns", flags)
    absl_flags.DEFINE_integer("max_pairs", None, "use only the first pairs", 1, flag_values=flags)
    absl_flags.DEFINE_boolean("json", False, "print one JSON object, not tables", flags)
    define_data_flags(flags)


def run(flags: absl_flags.FlagValues) -> None:
    """Score the model, and print the report."""
    require(flags, "model", "data")
    pairs = read_labelled(flags.data, read_options(flags), limit=flags.max_pairs)
    nli = tfnli.load(flags.model, model_labels=flags.model_labels)
    report = nli.evaluate(pairs, slice_by=flags.slice_by, show_progress=True)
    print(json.dumps(report) if flags.json else format_report(report))
