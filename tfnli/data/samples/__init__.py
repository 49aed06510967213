"""Model-labelled pairs for the quickstart and smoke tests, and a challenge set."""

from pathlib import Path

from tfnli.errors import UserError


def sample_path(name: str) -> Path:
    """The file of the split "train", "dev" or "challenge"."""
    paths = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.jsonl"))}
    if name not in paths:
        choices = ", ".join(f"sample:{stem}" for stem in paths)
        raise UserError(f"no sample named {name!r}. Choose from {choices}.")
    return paths[name]
