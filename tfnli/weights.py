"""Keras weights in safetensors files, by name, so that loading runs no code from the file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tfnli.errors import UserError


def by_name(weights: Iterable[Any]) -> dict[str, np.ndarray]:
    """The values of Keras variables, keyed by their paths."""
    arrays: dict[str, np.ndarray] = {}
    for weight in weights:
        if weight.path in arrays:
            raise ValueError(f"two weights are named {weight.path}; name their layers apart")
        arrays[weight.path] = weight.numpy()
    return arrays


def assign(weights: Iterable[Any], arrays: Mapping[str, np.ndarray], source: Path) -> None:
    """Give every weight its value from `arrays`, which were read from `source`."""
    for weight in weights:
        if weight.path not in arrays or arrays[weight.path].shape != tuple(weight.shape):
            raise UserError(
                f"{source} has no weight {weight.path} of shape {tuple(weight.shape)}. "
                "It belongs to another model: restore the file that was saved with this one."
            )
        weight.assign(arrays[weight.path].astype(weight.dtype))


def write_arrays(
    path: Path, arrays: Mapping[str, np.ndarray], metadata: dict[str, str] | None = None
) -> None:
    """Write `arrays` to `path`; a full disk is an OSError."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    path.touch()
    mode = path.stat().st_mode  # safetensors would leave the file readable by its owner alone
    try:
        safetensors.numpy.save_file(contiguous, path, metadata)
    except safetensors.SafetensorError as error:
        raise OSError(f"cannot write in {path.parent}: {error}") from None
    path.chmod(mode)


def read_arrays(
    path: Path, names: Iterable[str] | None = None
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays in `path`, or those among them that `names` lists, and the metadata."""
    try:
        with safetensors.safe_open(path, "np") as file:
            present = set(file.keys())
            wanted = present if names is None else present.intersection(names)
            return {name: file.get_tensor(name) for name in wanted}, file.metadata() or {}
    except (OSError, safetensors.SafetensorError) as error:
        raise UserError(
            f"{path} is missing or damaged ({error}). Restore it from a copy."
        ) from None
