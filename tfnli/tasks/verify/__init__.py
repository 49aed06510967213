"""Do its sources support an answer, or contradict it? Importable without TensorFlow.

`sources` reads a text as statements, `claims` says what an answer asserts, `evidence` chooses what
the model reads, and `verdict` makes scores of the model's probabilities.
"""

from tfnli.tasks.verify.answers import DEFAULT_THRESHOLD, check_threshold, row_problem
from tfnli.tasks.verify.labelled import evaluate_claims, labelled_claims, training_pairs
from tfnli.tasks.verify.results import Evidence, Passage, SentenceVerification, Verification
from tfnli.tasks.verify.verifying import Verifying

__all__ = [
    "DEFAULT_THRESHOLD",
    "Evidence",
    "Passage",
    "SentenceVerification",
    "Verification",
    "Verifying",
    "check_threshold",
    "evaluate_claims",
    "labelled_claims",
    "row_problem",
    "training_pairs",
]
