"""The flags that say how to read DATA, shared by every command that reads it."""

import dataclasses
from typing import Any

from absl import flags as absl_flags

from tfnli.data import ReadOptions
from tfnli.data.options import QUOTINGS


def define_data_flags(flags: absl_flags.FlagValues) -> None:
    """Define one flag for each field of `ReadOptions`."""
    strings = {
        "premise_column": "the column of premises, if it has no usual name",
        "hypothesis_column": "the column of hypotheses, if it has no usual name",
        "label_column": "the column of labels, if it has no usual name",
        "encoding": "the file's text encoding, such as cp1252; detected if unset",
        "delimiter": "one character, or tab, comma, semicolon or pipe; detected if unset",
        "sheet": "the sheet to read, if a workbook has several with pairs",
    }
    for name, text in strings.items():
        absl_flags.DEFINE_string(name, None, text, flag_values=flags)
    absl_flags.DEFINE_list(
        "label_names",
        None,
        "what labels 0, 1, 2 stand for (entailment,neutral,contradiction), or each value's name "
        "(yes=entailment,no=non-entailment)",
        flag_values=flags,
    )
    absl_flags.DEFINE_enum(
        "quoting",
        None,
        QUOTINGS,
        "whether quotation marks wrap cells (csv) or are text (none); detected if unset",
        flag_values=flags,
    )
    absl_flags.DEFINE_bool(
        "header",
        True,
        "whether a table has a row of column names; without one, they are 1, 2, 3 ...",
        flag_values=flags,
    )


def read_options(flags: absl_flags.FlagValues) -> ReadOptions:
    """The options that these flags stand for. An empty value, as in `--sheet=`, is unset."""
    values: dict[str, Any] = {
        field.name: flags[field.name].value for field in dataclasses.fields(ReadOptions)
    }
    return ReadOptions(**{name: value for name, value in values.items() if value not in ("", [])})
