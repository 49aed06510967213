"""Scores, slices and warnings for a model's predictions. Importable without TensorFlow."""

from tfnli.evaluation.scoring import check_scorable, score
from tfnli.evaluation.text_report import format_report

__all__ = ["check_scorable", "format_report", "score"]
