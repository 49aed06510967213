"""Models: their choices, their composition, and their files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfnli.models.locate import locate
from tfnli.runtime import import_tensorflow

if TYPE_CHECKING:
    from tfnli.models.model import Model


def load_model(name: str | Path, *, model_labels: Sequence[str] = ()) -> "Model":
    """Load a run directory, `hf://ORG/NAME`, or a folder with a Hugging Face NLI checkpoint."""
    source = locate(name)
    import_tensorflow()
    from tfnli.models.loading import load_source

    return load_source(source, model_labels)
