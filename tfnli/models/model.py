"""The earlier import path of these names; `Model` is `ComposedClassifier`."""

from tfnli.models.composed import ComposedClassifier as Model
from tfnli.models.networks import call
from tfnli.models.signatures import TEXTS

__all__ = ["TEXTS", "Model", "call"]
