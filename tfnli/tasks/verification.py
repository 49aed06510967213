"""The released import path of `tfnli.tasks.verify`."""

from tfnli.tasks.verify.answers import check_threshold, claim_problem
from tfnli.tasks.verify.results import Evidence, SentenceVerification, Verification
from tfnli.tasks.verify.verifying import Predict, verify_claims

__all__ = [
    "Evidence",
    "Predict",
    "SentenceVerification",
    "Verification",
    "check_threshold",
    "claim_problem",
    "verify_claims",
]
