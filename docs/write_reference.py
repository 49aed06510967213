"""Rewrite the flag tables of reference.md from the commands' own declarations."""

import html
from pathlib import Path

from absl import flags as absl_flags

from tfnli.cli.data_flags import define_data_flags
from tfnli.cli.main import COMMANDS, command_flags
from tfnli.data import ClaimOptions, ReadOptions, TextOptions

PAGE = Path(__file__).with_name("reference.md")
MARKER = "<!-- `python docs/write_reference.py` writes everything below this line. -->"


def current_page() -> str:
    """The page as it should be."""
    data_flags = absl_flags.FlagValues()
    for kind in (TextOptions, ClaimOptions, ReadOptions):
        declared = absl_flags.FlagValues()
        define_data_flags(declared, kind)
        for name in declared:
            if name not in data_flags:
                data_flags[name] = declared[name]

    parts = [PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER]
    for name, summary in COMMANDS.items():
        flags = command_flags(name)
        own = [flag for flag in flags if flag.name not in data_flags]
        note = " It also takes the [data flags](#data-flags)." * (own != flags)
        parts += [f"### tfnli {name}", f"{summary[0].upper()}{summary[1:]}.{note}", _table(own)]
    parts += [
        "### Data flags",
        "A command has the column flags of the texts it reads, and label flags only for pairs.",
        _table([data_flags[name] for name in sorted(data_flags)]),
    ]
    return "\n\n".join(parts) + "\n"


def _table(flags: list[absl_flags.Flag]) -> str:
    lines = ["| flag | default | |", "|---|---|---|"]
    for flag in flags:
        default = "" if flag.default in (None, []) else f"`{flag.default_as_str[1:-1]}`"
        text = html.escape(flag.help, quote=False).replace("|", "\\|")
        lines.append(f"| `--{'[no]' * flag.boolean}{flag.name}` | {default} | {text} |")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
