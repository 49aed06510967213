"""Each layer against a plain loop over its paper's equations."""

import numpy as np
import pytest

from tests.layers.inputs import ALPHA, HEADS, OVERLAPS, SENTENCE_IDS, STATES, WORD_IDS, randomised
from tfnli import layers


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=1e-4)


def test_gate_follows_equations_7_and_8():
    gate, w = randomised(layers.SuperficialGate(), STATES, OVERLAPS)
    gated, alpha = gate(STATES, OVERLAPS)
    for b, i in np.ndindex(OVERLAPS.shape):
        expected = sigmoid(np.append(STATES[b, i], OVERLAPS[b, i]) @ w["kernel"] + w["bias"])[0]
        assert_close(alpha[b, i], expected)
        assert_close(gated[b, i], expected * STATES[b, i])


def test_the_word_ablation_gives_alpha_and_leaves_the_embeddings():
    gate, _ = randomised(layers.SuperficialGate(), STATES, OVERLAPS)
    ablated, _ = randomised(layers.SuperficialGate(discard_words=False), STATES, OVERLAPS)
    embeddings, alpha = ablated(STATES, OVERLAPS)
    assert_close(embeddings, STATES)
    assert_close(alpha, gate(STATES, OVERLAPS)[1])


def test_a_gate_that_starts_open_closes_by_its_strength():
    gate = layers.SuperficialGate(start_open=True)
    gated, alpha = gate(STATES, OVERLAPS)
    np.testing.assert_array_equal(gated, STATES)
    gate.strength.assign([0.25])
    assert_close(gate(STATES, OVERLAPS)[0], (1 - 0.25 * (1 - alpha[..., None])) * STATES)


def test_a_words_pieces_and_occurrences_share_one_alpha_and_markers_are_kept():
    pieces, overlaps = STATES[:1, :6], np.array([[1, 0, 1]])
    options = {"word_ids": np.array([[1, 2, 1]]), "piece_words": np.array([[-1, 0, 0, 1, -1, 2]])}
    gate, w = randomised(layers.SuperficialGate(), pieces, overlaps, **options)
    gated, alpha = gate(pieces, overlaps, **options)
    shared = sigmoid(np.append(pieces[0, [1, 2, 5]].mean(0), 1) @ w["kernel"] + w["bias"])[0]
    lone = sigmoid(np.append(pieces[0, 3], 0) @ w["kernel"] + w["bias"])[0]
    assert_close(alpha[0], [shared, lone, shared])
    assert_close(gated[0], np.array([1, shared, shared, lone, 1, shared])[:, None] * pieces[0])


@pytest.mark.parametrize("lone", ["one", "alpha"])
def test_correspondence_follows_equations_9_and_10(lone):
    arguments = STATES, ALPHA, WORD_IDS
    layer, w = randomised(layers.CorrespondenceGCN(2, lone_word_weight=lone), *arguments)
    for states, alpha, ids, actual in zip(*arguments, layer(*arguments), strict=True):
        adjacency = np.zeros((len(ids), len(ids)))
        for i, j in np.ndindex(adjacency.shape):
            k = np.sum(ids == ids[i])
            if ids[i] and i == j:
                adjacency[i, j] = 1 if k == 1 and lone == "one" else alpha[i]
            elif ids[i] and ids[i] == ids[j]:
                adjacency[i, j] = (1 - alpha[i]) / (k - 1)
        for t in range(2):
            states = np.maximum(adjacency @ states @ w[f"convolution_{t}/kernel"], 0)
        assert_close(actual, states)


def syntax_round(h, heads, sentences, ids, w, links, edge_form):
    new = np.zeros_like(h)
    for i in np.flatnonzero(sentences):
        gates = sigmoid(h[i] @ w["gates/kernel"] + w["gates/bias"])
        others = [j for j in np.flatnonzero(sentences) if sentences[j] != sentences[i]]
        edges = [("self_loop", i, gates[2])]
        edges += [("dependency", heads[i], gates[0])] if heads[i] >= 0 else []
        edges += [("reversion", j, gates[1]) for j in np.flatnonzero(sentences) if heads[j] == i]
        if links == "same_word":
            edges += [("link", j, gates[3]) for j in others if ids[j] == ids[i]]
        elif links == "co_attention":
            scores = np.array([h[i] @ w["affinity/kernel"] @ h[j] for j in others])
            weights = sigmoid(scores) if edge_form == "sigmoid" else softmax(np.tanh(scores))
            edges += [("link", j, weight) for j, weight in zip(others, weights, strict=True)]
        total = sum(g * (h[j] @ w[f"{kind}/kernel"] + w[f"{kind}/bias"]) for kind, j, g in edges)
        transform = sigmoid(h[i] @ w["highway/kernel"] + w["highway/bias"])
        new[i] = transform * np.maximum(total, 0) + (1 - transform) * h[i]
    return new


@pytest.mark.parametrize(
    ("links", "edge_form"),
    [
        ("co_attention", "sigmoid"),
        ("co_attention", "softmax"),
        ("same_word", "sigmoid"),
        ("none", "sigmoid"),
    ],
)
def test_syntax_follows_equations_1_and_2(links, edge_form):
    arguments = STATES, HEADS, SENTENCE_IDS, WORD_IDS
    layer, w = randomised(layers.SyntaxGCN(2, links, edge_form=edge_form), *arguments)
    for states, *graph, actual in zip(*arguments, layer(*arguments), strict=True):
        for prefix in ("round_0/", "round_1/"):
            own = {name.removeprefix(prefix): value for name, value in w.items()}
            states = syntax_round(states, *graph, own, links, edge_form)
        assert_close(actual, states)


def test_pooling_follows_equations_3_to_7():
    layer, w = randomised(layers.CoAttentionPooling(5), STATES, SENTENCE_IDS)
    for states, ids, *actual in zip(
        STATES, SENTENCE_IDS, *layer(STATES, SENTENCE_IDS), strict=True
    ):
        a, b = states[ids == 1].T, states[ids == 2].T  # words are columns, as in the paper
        c = np.tanh(a.T @ w["affinity"] @ b)
        wa, wb = w["premise_kernel"].T @ a, w["hypothesis_kernel"].T @ b
        assert_close(actual[0], a @ softmax(w["premise_query"][:, 0] @ np.tanh(wa + wb @ c.T)))
        assert_close(actual[1], b @ softmax(w["hypothesis_query"][:, 0] @ np.tanh(wb + wa @ c)))


def test_max_pooling_takes_each_sentences_maximum():
    pooled = layers.SentenceMaxPooling()(STATES, SENTENCE_IDS)
    for states, ids, premise, hypothesis in zip(STATES, SENTENCE_IDS, *pooled, strict=True):
        assert_close(premise, states[ids == 1].max(0))
        assert_close(hypothesis, states[ids == 2].max(0))


def test_classifier_has_the_form_of_either_paper():
    a, b = STATES[:, 0], STATES[:, 1]
    linear, w = randomised(layers.PairClassifier(3), a, b)
    assert_close(
        linear(a, b), np.hstack([a, b, a - b, a * b]) @ w["logits/kernel"] + w["logits/bias"]
    )
    deep, w = randomised(layers.PairClassifier(3, hidden_dim=4, absolute_difference=True), a, b)
    hidden = np.tanh(np.hstack([a, b, abs(a - b), a * b]) @ w["hidden/kernel"] + w["hidden/bias"])
    assert_close(deep(a, b), hidden @ w["logits/kernel"] + w["logits/bias"])
