"""Fetch a Hugging Face checkpoint. Importable without TensorFlow."""

import logging
from pathlib import Path
from typing import Any

from tfnli.errors import UserError

logger = logging.getLogger(__name__)

PREFIX = "hf://"
_FILES = [
    "config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
]


def model_files(folder: Path) -> list[Path]:
    """The files of a checkpoint that tfnli reads."""
    return sorted({path for pattern in _FILES for path in folder.glob(pattern)})


def download(name: str) -> Path:
    """The local folder of `hf://ORG/NAME` or `hf://ORG/NAME@REVISION`, fetched if need be."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    class SlowOnly(tqdm):
        """No bar for a model that is already here."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **(options | {"delay": 2, "leave": False}))

    repository, _, revision = name.removeprefix(PREFIX).partition("@")
    logger.info("loading %s", name)
    try:
        return Path(
            snapshot_download(
                repository, revision=revision or None, allow_patterns=_FILES, tqdm_class=SlowOnly
            )
        )
    # The client lets its HTTP library's own exceptions through, and has changed that library.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UserError(
            f"cannot get {name} from huggingface.co: {cause}\n"
            "Check the name (hf://ORG/NAME) and the network, set HF_TOKEN for a private model, "
            "or give a local folder."
        ) from None
