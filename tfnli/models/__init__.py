"""Keras models from strings to probabilities: the classes, their composition, and their files.

Importing this package is quick: TensorFlow is imported when one of the classes is first used.
"""

import importlib
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import wrapt

from tfnli.models.locate import Source, locate
from tfnli.runtime import import_keras, precision, quiet

if TYPE_CHECKING:
    from tfnli.models.classifier import NLIClassifier
    from tfnli.models.composed import ComposedClassifier
    from tfnli.models.pair_encoder import PairEncoder
    from tfnli.models.pair_preprocessor import PairPreprocessor

__all__ = ["ComposedClassifier", "NLIClassifier", "PairEncoder", "PairPreprocessor", "load_model"]

_MODULES = {
    "ComposedClassifier": "composed",
    "NLIClassifier": "classifier",
    "PairEncoder": "pair_encoder",
    "PairPreprocessor": "pair_preprocessor",
}


def load_model(
    name: str | Path | Source, *, model_labels: Sequence[str] = (), dtype: str = "float32"
) -> "NLIClassifier":
    """Load any MODEL but an export, to compute in `dtype` whatever the program's own policy."""
    source = name if isinstance(name, Source) else locate(name)
    import_keras()
    with quiet(), precision(dtype):
        from tfnli.models.loading import load_source

        return load_source(source, model_labels)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_keras()
    with quiet():
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def _register(keras: ModuleType) -> None:
    """Let Keras load the classes by name. Each stand-in gives way when its class is imported."""

    def from_config(stand_in: type, config: dict[str, Any]) -> Any:
        return __getattr__(stand_in.__name__).from_config(config)

    for name in _MODULES:
        stand_in = type(name, (), {"from_config": classmethod(from_config)})
        keras.saving.get_custom_objects().setdefault(f"tfnli>{name}", stand_in)


wrapt.register_post_import_hook(_register, "keras")
