"""Earlier names of `ComposedClassifier` and of what `signatures` holds."""

from tfnli.models.composed import ComposedClassifier as Model
from tfnli.models.signatures import TEXTS, call

__all__ = ["TEXTS", "Model", "call"]
