"""Find a file that is the user's own, or one that ships with the package."""

from pathlib import Path

from tfnli.errors import UserError

GRIDS, SUBSETS = (Path(__file__).with_name(folder) for folder in ("grids", "subsets"))


def find_file(name: str, shipped: Path) -> Path:
    """The file `name`, or the one in the folder `shipped` that has this name and any ending."""
    own, known = Path(name).expanduser(), {path.stem: path for path in shipped.iterdir()}
    if not (own.is_file() or name in known):
        raise UserError(f"no file {name!r}. Give a path, or one of: {', '.join(sorted(known))}.")
    return own if own.is_file() else known[name]
