"""Weak models that know only a shortcut, so that training can discount what they get right.

Clark, Yatskar and Zettlemoyer (2019), "Don't take the easy way out".
"""

import array
import math
import re
import zlib
from collections.abc import Iterable

import numpy as np
from scipy import optimize, sparse, special

from tfnli.data import Pair

_COLUMNS = 2**15
_FOLDS = 3
_PENALTY = 2.0  # on the squared weights, against the summed loss


def bias_log_probabilities(pairs: Iterable[Pair], targets: np.ndarray, kind: str) -> np.ndarray:
    """What a logistic regression on the shortcut `kind` says of each pair: `(pairs, classes)`.

    Each pair is scored by a regression that did not see it, since one that had learned the labels
    by heart would discount every pair.
    """
    describe = {"overlap": _overlap, "hypothesis": _hypothesis}[kind]
    values, columns, ends = array.array("f"), array.array("i"), array.array("q", [0])
    for pair in pairs:
        features = {0: 1.0} | describe(_words(pair.premise), _words(pair.hypothesis))
        columns.extend(features)
        values.extend(features.values())
        ends.append(len(values))
    matrix = sparse.csr_array((values, columns, ends))
    # Data sets cycle through their labels, so every third pair would be no fair sample.
    folds = np.random.default_rng(0).permutation(len(targets)) % _FOLDS
    logits = np.zeros(targets.shape, np.float32)
    for fold in range(_FOLDS):
        held = folds == fold
        logits[held] = matrix[held] @ _fit(matrix[~held], targets[~held])
    return special.log_softmax(logits, axis=1)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _overlap(premise: list[str], hypothesis: list[str]) -> dict[int, float]:
    known, remaining = set(premise), iter(premise)
    share = sum(word in known for word in hypothesis) / max(len(hypothesis), 1)
    features = (
        share,
        share == 1,
        all(word in remaining for word in hypothesis),  # in the same order
        f" {' '.join(hypothesis)} " in f" {' '.join(premise)} ",
        math.log((len(hypothesis) + 1) / (len(premise) + 1)),
    )
    return {column: float(value) for column, value in enumerate(features, 1)}


def _hypothesis(_: list[str], hypothesis: list[str]) -> dict[int, float]:
    return {1 + zlib.crc32(word.encode("utf-8", "replace")) % _COLUMNS: 1.0 for word in hypothesis}


def _fit(matrix: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    shape = matrix.shape[1], targets.shape[1]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = special.softmax(matrix @ flat.reshape(shape), axis=1)
        right = np.maximum((probabilities * targets).sum(axis=1, keepdims=True), 1e-12)
        gradient = matrix.T @ (probabilities - probabilities * targets / right)
        loss = -np.log(right).sum() + _PENALTY / 2 * flat @ flat
        return loss, gradient.ravel() + _PENALTY * flat

    start = np.zeros(math.prod(shape))
    found = optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}
    )
    return found.x.reshape(shape)
