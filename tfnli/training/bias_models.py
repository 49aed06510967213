"""Weak models that know only a shortcut, so that training can discount what they get right.

Clark, Yatskar and Zettlemoyer (2019), "Don't take the easy way out".
"""

import math
import re
from collections.abc import Iterable

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

from tfnli.data import Pair

_COLUMNS = 2**15
_FOLDS = 3


def bias_log_probabilities(pairs: Iterable[Pair], targets: np.ndarray, kind: str) -> np.ndarray:
    """What a logistic regression on the shortcut `kind` says of each pair: `(pairs, classes)`.

    Each pair is scored by a regression that did not see it, since one that had learned the labels
    by heart would discount every pair.
    """
    describe = {"overlap": _overlap, "hypothesis": _hypothesis}[kind]
    features = (describe(_words(pair.premise), _words(pair.hypothesis)) for pair in pairs)
    matrix = FeatureHasher(_COLUMNS).transform(features)
    # Data sets cycle through their labels, so every third pair would be no fair sample.
    folds = np.random.default_rng(0).permutation(len(targets)) % _FOLDS
    scores = np.zeros(targets.shape, np.float32)
    for held in (folds == fold for fold in np.unique(folds)):
        scores[held] = _fit(matrix[~held], targets[~held]).predict_log_proba(matrix[held])
    return scores


def _fit(matrix: sparse.csr_matrix, targets: np.ndarray) -> LogisticRegression:
    # One blank pair allows every class, so that none is missing. A pair that allows several
    # classes counts as a share of a pair for each.
    matrix = sparse.vstack([matrix, sparse.csr_matrix((1, _COLUMNS))])
    targets = np.vstack([targets, np.ones(targets.shape[1])])
    rows, classes = np.nonzero(targets)
    shares = 1 / targets.sum(axis=1)[rows]
    return LogisticRegression(max_iter=1000).fit(matrix[rows], classes, shares)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _overlap(premise: list[str], hypothesis: list[str]) -> dict[str, float]:
    known, remaining = set(premise), iter(premise)
    share = sum(word in known for word in hypothesis) / max(len(hypothesis), 1)
    return {
        "shared": share,
        "all shared": share == 1,
        "in the same order": all(word in remaining for word in hypothesis),
        "in one run": f" {' '.join(hypothesis)} " in f" {' '.join(premise)} ",
        "length": math.log((len(hypothesis) + 1) / (len(premise) + 1)),
    }


def _hypothesis(_: list[str], hypothesis: list[str]) -> dict[str, float]:
    return dict.fromkeys(hypothesis, 1.0)
