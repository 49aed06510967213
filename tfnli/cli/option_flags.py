"""Flags from the fields of an `Options` dataclass, and the way back."""

import dataclasses
import typing
from typing import Any

from absl import flags as absl_flags

from tfnli.options import Options

_DEFINERS: dict[type, Any] = {
    bool: absl_flags.DEFINE_boolean,
    int: absl_flags.DEFINE_integer,
    float: absl_flags.DEFINE_float,
    str: absl_flags.DEFINE_string,
}


def define_options(flags: absl_flags.FlagValues, options: type[Options]) -> None:
    """Declare a flag for each `option` of the class."""
    for field in _fields(options):
        default, choices = field.default, field.metadata["choices"]
        help = field.metadata["help"] + (f" [{', '.join(choices)}]" if choices else "")
        if isinstance(default, tuple):
            absl_flags.DEFINE_list(field.name, list(default), help, flag_values=flags)
        else:
            kind: Any = (typing.get_args(field.type) or [field.type])[0]  # int, of `int | None`
            _DEFINERS[kind](field.name, None if default == "" else default, help, flag_values=flags)


def option_values(flags: absl_flags.FlagValues, options: type[Options]) -> dict[str, Any]:
    """The class's arguments. An empty value, as in `--eval_data=`, restores the default."""
    values = {field.name: flags[field.name].value for field in _fields(options)}
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value not in (None, "")
    }


def _fields(options: type[Options]) -> list[dataclasses.Field]:
    return [field for field in dataclasses.fields(options) if field.metadata]
