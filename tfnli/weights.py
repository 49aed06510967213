"""Keras weights in safetensors files, by name, so that loading runs no code from the file."""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tfnli.errors import UserError

_CHECKSUMS = "tfnli_crc32"  # in the metadata: one for each array, so that a few can be read alone


def by_path(weights: Iterable[Any]) -> dict[str, Any]:
    """Keras variables, keyed by their paths."""
    found: dict[str, Any] = {}
    for weight in weights:
        if found.setdefault(weight.path, weight) is not weight:
            raise ValueError(f"two weights are named {weight.path}; name their layers apart")
    return found


def by_name(weights: Iterable[Any]) -> dict[str, np.ndarray]:
    """The values of Keras variables, keyed by their paths."""
    return {name: weight.numpy() for name, weight in by_path(weights).items()}


def assign(
    weights: Iterable[Any] | Mapping[str, Any], arrays: Mapping[str, np.ndarray], source: Path
) -> None:
    """Give every weight its value from `arrays`, which were read from `source`."""
    for name, weight in (weights if isinstance(weights, Mapping) else by_path(weights)).items():
        if name not in arrays or arrays[name].shape != tuple(weight.shape):
            raise UserError(
                f"{source} has no weight {name} of shape {tuple(weight.shape)}. "
                "It belongs to another model: restore the file that was saved with this one."
            )
        weight.assign(arrays[name].astype(weight.dtype, copy=False))


def write_arrays(
    path: Path, arrays: Mapping[str, np.ndarray], metadata: dict[str, str] | None = None
) -> None:
    """Write `arrays` to `path`; a full disk is an OSError."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    checksums = json.dumps({name: _checksum(array) for name, array in contiguous.items()})
    path.touch()
    mode = path.stat().st_mode  # safetensors would leave the file readable by its owner alone
    try:
        safetensors.numpy.save_file(contiguous, path, {**(metadata or {}), _CHECKSUMS: checksums})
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
            arrays, metadata = {n: file.get_tensor(n) for n in wanted}, file.metadata() or {}
        for name, checksum in json.loads(metadata.pop(_CHECKSUMS, "{}")).items():
            if name in arrays and _checksum(arrays[name]) != checksum:
                raise ValueError(f"{name} does not match its checksum")
        return arrays, metadata
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise UserError(
            f"{path} is missing or damaged ({error}). Restore it from a copy."
        ) from None


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(array.reshape(-1).view(np.uint8).data)
