"""Scores, slices and warnings for a model's predictions. Importable without TensorFlow."""

from tfnli.evaluation.comparison import Evaluated, compare_as_html
from tfnli.evaluation.scoring import check_scorable, score
from tfnli.evaluation.text_report import format_report

__all__ = ["Evaluated", "check_scorable", "compare_as_html", "format_report", "score"]
