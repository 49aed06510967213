"""Group pairs of strings so that little work goes into padding. Needs no TensorFlow."""

from collections.abc import Iterable, Sequence

import numpy as np


def batches_by_length(pairs: Sequence[tuple[str, str]], max_characters: int) -> list[list[int]]:
    """Indices into `pairs`, shortest first, in groups of at most `max_characters` once padded."""
    lengths = [16 + len(premise) + len(hypothesis) for premise, hypothesis in pairs]  # 16: markers
    groups: list[list[int]] = []
    for index in sorted(range(len(pairs)), key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[index] > max_characters:
            groups.append([])
        groups[-1].append(index)
    return groups


def to_tensor(texts: Iterable[str]) -> np.ndarray:
    """UTF-8 bytes. A lone surrogate becomes invalid bytes, which the preprocessor replaces."""
    return np.array([text.encode("utf-8", "surrogatepass") for text in texts], object)
