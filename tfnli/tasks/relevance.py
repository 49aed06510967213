"""The released import path of `tfnli.tasks.verify.relevance`."""

from tfnli.tasks.verify.relevance import Index, terms

__all__ = ["Index", "terms"]
