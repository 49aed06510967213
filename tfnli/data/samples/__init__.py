"""A small set of model-labelled pairs for the quickstart and for smoke tests."""

from pathlib import Path

from tfnli.errors import UserError


def sample_path(name: str) -> Path:
    """The file of the split "train" or "dev"."""
    paths = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.jsonl"))}
    if name not in paths:
        choices = ", ".join(f"sample:{stem}" for stem in paths)
        raise UserError(f"no sample named {name!r}. Choose from {choices}.")
    return paths[name]
