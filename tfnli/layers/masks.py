"""Masks over the word axis, and the operations that must respect them."""

from typing import Any

from keras import ops

Tensor = Any
Shape = tuple[int | None, ...]

PREMISE, HYPOTHESIS = 1, 2


def both(rows: Tensor, columns: Tensor) -> Tensor:
    """`(batch, n, n)`: true at i, j where `rows[i]` and `columns[j]` are."""
    return ops.logical_and(rows[:, :, None], columns[:, None, :])


def same_word(word_ids: Tensor) -> Tensor:
    """`(batch, n, n)`: true where two positions hold the same word. Padding is no word."""
    equal = ops.equal(word_ids[:, :, None], word_ids[:, None, :])
    return ops.logical_and(equal, ops.not_equal(word_ids, 0)[:, :, None])


def keep(values: Tensor, real: Tensor) -> Tensor:
    """Zero the rows of `values` `(batch, n, dim)` that are not `real`, even infinite ones."""
    return ops.where(real[..., None], values, ops.zeros_like(values))


def masked_softmax(scores: Tensor, allowed: Tensor) -> Tensor:
    """Softmax over the allowed entries of the last axis; all zeros where none is allowed."""
    # The lowest round number that half precision holds.
    weights = ops.softmax(ops.where(allowed, scores, ops.full_like(scores, -6e4)), axis=-1)
    return weights * ops.cast(allowed, weights.dtype)


def across(sentence_ids: Tensor) -> Tensor:
    """`(batch, n, n)`: true where two words lie in different sentences."""
    real = ops.not_equal(sentence_ids, 0)
    return ops.logical_and(both(real, real), ops.logical_not(same_word(sentence_ids)))


def attend(scores: Tensor, allowed: Tensor, values: Tensor) -> Tensor:
    """For each row of `scores` `(batch, m, n)`, the softmax-weighted mean of the allowed values."""
    return ops.matmul(masked_softmax(scores, allowed), values)
