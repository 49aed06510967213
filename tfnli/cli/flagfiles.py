"""Read flags and flagfiles, remembering where each flag was written."""

import difflib
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

from tfnli.errors import UserError

_PACKAGE = Path(__file__).parents[1]
# An installed package holds the flagfiles; a checkout keeps them beside it.
_SHIPPED = (_PACKAGE / "flags", _PACKAGE.parent / "trainers" / "flags")


def parse_flags(flags: absl_flags.FlagValues, arguments: Sequence[str], *, command: str) -> None:
    """Parse `arguments` into `flags`. absl's own expansion would lose the file and the line."""
    for place, argument in _expand(_join_values(flags, arguments), ()):
        try:
            rest = flags([command, argument])[1:]
        except absl_flags.UnrecognizedFlagError as error:
            close = difflib.get_close_matches(error.flagname, list(flags), n=1)
            hint = f"Did you mean --{close[0]}?" if close else f"See `tfnli {command} --help`."
            raise UserError(f"{place}unknown flag --{error.flagname}. {hint}") from None
        except absl_flags.Error as error:
            raise UserError(f"{place}{error}") from None
        if rest:
            raise UserError(f"{place}{argument!r} is not a flag. Write flags as --name=value.")
    flags.mark_as_parsed()


def require(flags: absl_flags.FlagValues, *names: str) -> None:
    """Refuse to go on without these flags."""
    for name in names:
        if not flags[name].value:
            raise UserError(f"--{name} is required: {flags[name].help}")


def as_flag(name: str, value: Any) -> str:
    """How a message names an option on the command line; see `tfnli.errors.named`."""
    if value is ... or isinstance(value, bool):
        return f"--{'no' * (value is False)}{name}"
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    return f"--{name}={'' if value in (None, '') else shlex.quote(str(value))}"


def _join_values(flags: absl_flags.FlagValues, arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Turn `--name value` into `--name=value`."""
    joined: list[str] = []
    for argument in arguments:
        name = joined[-1].lstrip("-") if joined and joined[-1].startswith("-") else ""
        if name == "flagfile" or (name in flags and not flags[name].boolean):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return [("", argument) for argument in joined]


def _expand(
    arguments: Sequence[tuple[str, str]], parents: tuple[Path, ...]
) -> Iterator[tuple[str, str]]:
    for place, argument in arguments:
        name, _, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield place, argument
            continue
        path = _find(value, place, parents)
        if path.resolve() in parents:
            raise UserError(f"{place}{path} includes itself. Remove this line.")
        yield from _expand(_read(path), (*parents, path.resolve()))


def _find(name: str, place: str, parents: tuple[Path, ...]) -> Path:
    """Look beside the including flagfile, in the working directory, then among our own."""
    beside = [parent.parent / name for parent in parents[-1:]]
    shipped = [folder / f"{name.removesuffix('.cfg')}.cfg" for folder in _SHIPPED]
    for path in (*beside, Path(name).expanduser(), *shipped):
        if path.exists() and not path.is_dir():
            return path
    names = {str(p.relative_to(d).with_suffix("")) for d in _SHIPPED for p in d.rglob("*.cfg")}
    raise UserError(
        f"{place}no flagfile {name!r}. Give a path, or one of: {', '.join(sorted(names))}."
    )


def _read(path: Path) -> list[tuple[str, str]]:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, one flag a line.") from None
    return [
        (f"{path}, line {number}: ", line)
        for number, line in enumerate(lines, 1)
        if line and not line.startswith(("#", "//"))
    ]
