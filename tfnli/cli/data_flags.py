"""The flags that say how to read DATA, shared by every command that reads it."""

import dataclasses
from typing import Any

from absl import flags as absl_flags

from tfnli.data import ClaimOptions, ReadOptions
from tfnli.data.options import QUOTINGS


def define_data_flags(
    flags: absl_flags.FlagValues, kind: type[ReadOptions] = ReadOptions, *, any_kind: bool = False
) -> None:
    """Define a flag for each field of `kind` that bears on its rows.

    `any_kind` is for a command that takes labelled pairs, texts and claims alike.
    """
    labelled = kind is ReadOptions
    roles = [*kind.roles, *["label"] * labelled, *["question"] * (kind is ClaimOptions)]
    if any_kind:
        roles += ["text", "document", "claim", "question"]
    strings = {
        f"{role}_column": f"the column that holds the {role}, if it has no usual name"
        for role in roles
    }
    if any_kind:
        strings["supported_column"] = "the column that says whether the claim is supported"
    strings |= {
        "encoding": "the file's text encoding, such as cp1252; detected if unset",
        "delimiter": "one character, or tab, comma, semicolon or pipe; detected if unset",
        "sheet": "the sheet to read, if a workbook has several with data",
    }
    for name, text in strings.items():
        absl_flags.DEFINE_string(name, None, text, flag_values=flags)
    if labelled:
        absl_flags.DEFINE_list(
            "label_names",
            None,
            "what labels 0, 1, 2 stand for (entailment,neutral,contradiction), or each value's "
            "name (yes=entailment,no=non-entailment)",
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


def read_options(
    flags: absl_flags.FlagValues, kind: type[ReadOptions] = ReadOptions
) -> ReadOptions:
    """The options that these flags stand for. An empty value, as in `--sheet=`, is unset."""
    names = [field.name for field in dataclasses.fields(kind) if field.name in flags]
    values: dict[str, Any] = {name: flags[name].value for name in names}
    return kind(**{name: value for name, value in values.items() if value not in ("", [])})
