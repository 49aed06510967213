"""What the commands that answer a file row by row have in common."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from absl import flags as absl_flags

import tfnli
from tfnli.cli.data_flags import define_data_flags, read_options
from tfnli.cli.flagfiles import require
from tfnli.cli.model_flags import define_model_flags
from tfnli.data import ReadOptions, write_rows
from tfnli.tasks.predictor import Predictor

_Row = TypeVar("_Row")


def define_row_flags(flags: absl_flags.FlagValues, kind: type[ReadOptions], data: str) -> None:
    """Declare the model, the input (which `data` describes) and the output."""
    define_model_flags(flags)
    absl_flags.DEFINE_string("data", None, f"{data}: a file, - or tfds:NAME:SPLIT", flags)
    absl_flags.DEFINE_string(
        "output", None, "write a .jsonl, .csv, .tsv or .xlsx file, not standard output", flags
    )
    define_data_flags(flags, kind)


def answer_rows(
    flags: absl_flags.FlagValues,
    kind: type[ReadOptions],
    read: Callable[[str, ReadOptions], Iterator[_Row]],
    answer: Callable[[Predictor, Iterable[_Row]], Iterable[Mapping[str, Any]]],
) -> None:
    """Read --data, and write what `answer` makes of its rows with --model."""
    require(flags, "model", "data")

    def lines() -> Iterator[Mapping[str, Any]]:
        # A fault in the output's name or in the file shows before the model loads.
        rows = read(flags.data, read_options(flags, kind))
        first = list(itertools.islice(rows, 1))
        nli = tfnli.load(flags.model, model_labels=flags.model_labels)
        yield from answer(nli, itertools.chain(first, rows))

    write_rows(lines(), flags.output)
