"""Each layer against a plain loop over its paper's equations."""

import numpy as np
import pytest

from tests.layers.inputs import (
    ALPHA,
    HEADS,
    OVERLAPS,
    RELATION_IDS,
    SENTENCE_IDS,
    STATES,
    WORD_IDS,
    assert_close,
    below,
    dense,
    randomised,
    sigmoid,
    softmax,
)
from tfnli import layers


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


def syntax_round(h, heads, sentences, ids, w, links, edge_form, labels=None):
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
        if labels is not None:  # an arc carries its dependent's relation, in either direction
            down, up = np.split(labels, 2, axis=1)
            total += sum(g * down[i] for kind, _, g in edges if kind == "dependency")
            total += sum(g * up[j] for kind, j, g in edges if kind == "reversion")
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


def test_each_arc_carries_its_relation_in_every_round():
    arguments = STATES, HEADS, SENTENCE_IDS, WORD_IDS, RELATION_IDS
    layer, w = randomised(layers.SyntaxGCN(2, "none", num_relations=4), *arguments)
    for states, *graph, relations, actual in zip(*arguments, layer(*arguments), strict=True):
        for name in ("round_0", "round_1"):
            labels = w["relations"][relations - 1]
            states = syntax_round(states, *graph, below(name, w), "none", None, labels)
        assert_close(actual, states)


def agreements(heads, sentences, ids, relations):
    def same(i, j):
        return i >= 0 and j >= 0 and sentences[i] != sentences[j] and ids[i] == ids[j]

    def grandhead(i):
        return heads[heads[i]] if heads[i] >= 0 else -1

    flags, words = np.zeros((len(ids), 6)), np.flatnonzero(sentences)
    for i, j in ((i, j) for i in words for j in words if same(i, j)):
        relation = relations is None or relations[i] == relations[j]
        head = same(heads[i], heads[j]) or heads[i] == heads[j] == -1
        turned = any(same(heads[i], k) and heads[k] == j for k in words)
        found = [1, relation, head, relation and head, turned, same(grandhead(i), grandhead(j))]
        flags[i] = np.maximum(flags[i], found)
    return flags


@pytest.mark.parametrize("labelled", [True, False])
def test_each_word_is_told_how_its_arcs_agree_with_its_counterparts(labelled):
    # Three words recur in two chains: in the same order, and then in the opposite one.
    ids = np.array([[1, 2, 3, 4, 5, 1, 2, 3], [1, 2, 3, 2, 1, 0, 0, 0]], "int32")
    heads = np.array([[1, 2, -1, 2, 2, 6, 7, -1], [1, 2, -1, 4, -1, 0, 3, 5]], "int32")
    relations = RELATION_IDS if labelled else None
    arguments = STATES, heads, SENTENCE_IDS, ids
    layer, w = randomised(layers.SyntaxGCN(1, "none", arc_agreement=True), *arguments, relations)
    seen = np.zeros(6)
    for row, (states, *graph) in enumerate(zip(*arguments, strict=True)):
        flags = agreements(*graph, relations[row] if labelled else None)
        seen += flags.sum(axis=0)
        told = states + flags @ w["agreement"]
        expected = syntax_round(told, *graph, below("round_0", w), "none", None)
        assert_close(layer(*arguments, relations)[row], expected)
    assert seen.all()


def test_link_weights_are_the_gates_of_equation_2():
    arguments = STATES, HEADS, SENTENCE_IDS
    layer, w = randomised(layers.SyntaxGCN(2), *arguments)
    states = STATES[0]
    for name, actual in zip(("round_0", "round_1"), layer.link_weights(*arguments), strict=True):
        own, apart = below(name, w), SENTENCE_IDS[0, :, None] != SENTENCE_IDS[0]
        assert_close(actual[0], sigmoid(states @ own["affinity/kernel"] @ states.T) * apart)
        states = syntax_round(
            states, HEADS[0], SENTENCE_IDS[0], None, own, "co_attention", "sigmoid"
        )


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


def test_classifier_takes_the_features_of_esim_or_mwan():
    a, b = STATES[:, 0], STATES[:, 1]
    for features, expected in {"concatenate": np.hstack([a, b]), "hypothesis": b}.items():
        layer, w = randomised(layers.PairClassifier(3, features=features), a, b)
        assert_close(layer(a, b), dense(expected, w, "logits"))
