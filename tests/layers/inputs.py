"""Two pairs of different lengths. The padding holds values that would show if they were read."""

import numpy as np

_random = np.random.default_rng(0)
STATES = _random.normal(size=(2, 8, 6)).astype("float32")
ALPHA = _random.uniform(size=(2, 8)).astype("float32")
SENTENCE_IDS = np.array([[1, 1, 1, 1, 1, 2, 2, 2], [1, 1, 1, 2, 2, 0, 0, 0]], "int32")
WORD_IDS = np.array([[1, 2, 3, 1, 4, 1, 4, 5], [1, 2, 3, 3, 4, 0, 0, 0]], "int32")
OVERLAPS = np.array([[1, 0, 0, 1, 1, 1, 1, 0], [0, 0, 1, 1, 0, 1, 0, 1]], "int32")
HEADS = np.array([[1, 2, -1, 4, 2, 6, 7, -1], [1, -1, 1, 4, -1, 0, 3, 5]], "int32")
RELATION_IDS = np.array([[1, 2, 3, 1, 2, 1, 4, 3], [1, 3, 2, 2, 3, 1, 4, 2]], "int32")


def randomised(layer, *arguments, **options):
    """Build `layer` with random weights, and return it with those weights by name."""
    layer(*arguments, **options)
    random = np.random.default_rng(1)
    for weight in layer.weights:
        weight.assign(random.normal(0, 0.4, weight.shape))
    return layer, {w.path.removeprefix(f"{layer.name}/"): w.numpy() for w in layer.weights}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=1e-4)


def below(prefix, weights):
    """The weights of one sublayer, by their own names."""
    return {n.removeprefix(f"{prefix}/"): v for n, v in weights.items() if n.startswith(prefix)}


def dense(x, weights, name):
    return x @ weights[f"{name}/kernel"] + weights.get(f"{name}/bias", 0)
