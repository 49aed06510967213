"""`tfnli evaluate`."""

import gc
import json

from absl import flags as absl_flags

import tfnli
from tfnli.cli.data_flags import define_data_flags, read_options
from tfnli.cli.flagfiles import require
from tfnli.cli.model_flags import define_model_flags
from tfnli.data import read_labelled
from tfnli.errors import UserError
from tfnli.evaluation import Evaluated, compare_as_html, format_report
from tfnli.models.locate import locate
from tfnli.pages import page_path, write_page


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    define_model_flags(flags)
    absl_flags.DEFINE_string("data", None, "labelled pairs: a file, - or tfds:NAME:SPLIT", flags)
    absl_flags.DEFINE_list("slice_by", [], "also report accuracy by these columns", flags)
    absl_flags.DEFINE_integer("max_pairs", None, "use only the first pairs", 1, flag_values=flags)
    absl_flags.DEFINE_boolean("json", False, "print one JSON object a model, not tables", flags)
    absl_flags.DEFINE_list("compare", [], "more models to score on the same pairs", flags)
    absl_flags.DEFINE_string("html", None, "also write a page that compares the models", flags)
    define_data_flags(flags)


def run(flags: absl_flags.FlagValues) -> None:
    """Score each model, and print its report."""
    require(flags, "model", "data")
    names = [flags.model, *flags.compare]
    if len(set(names)) < len(names):
        raise UserError("--model and --compare name the same model twice. Name each once.")
    page = page_path(flags.html, "html") if flags.html else None
    pairs = read_labelled(flags.data, read_options(flags), limit=flags.max_pairs)
    for name in flags.compare:
        locate(name)  # a slip in the last name shows before the first model has run

    results: dict[str, Evaluated] = {}
    for name in names:
        if results:
            gc.collect()  # the model before
        labels = flags.model_labels if name == flags.model else ()
        results[name] = tfnli.load(name, model_labels=labels).evaluated(
            pairs, slice_by=flags.slice_by, show_progress=True
        )
        report = results[name].report
        if flags.json:
            print(json.dumps(report | {"model": name}), flush=True)
        elif flags.compare:
            print(f"== {name} ==\n\n{format_report(report)}\n", flush=True)
        else:
            print(format_report(report))
    if page:
        write_page(page, compare_as_html(pairs, results, title=flags.data))
