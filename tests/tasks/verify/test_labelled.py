from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special

import tfnli
from tests.tasks.scripted import NEITHER, scripted
from tests.tasks.verify.word_model import word_model
from tfnli.tasks.verify import evaluate_claims, labelled_claims, marks, training_pairs
from tfnli.tasks.verify.calibration import fit_calibration
from tfnli.tasks.verify.labelled import score_claims

DOCUMENT = ["Not covered:\n- Rust", "The shop is in Leeds."]


def scored(supports, supported):
    results = [SimpleNamespace(support=x, truncated=False) for x in supports]
    return score_claims(results, [SimpleNamespace(supported=x, spans=None) for x in supported])


def test_the_figures_are_those_worked_out_by_hand():
    report = scored([0.9, 0.4, 0.3, 0.6, 0.1], [True, True, True, False, False])
    assert report["auc"] == pytest.approx(4 / 6)
    assert report["balanced_accuracy"] == pytest.approx((1 / 3 + 1 / 2) / 2)
    assert (report["true_rejected"], report["false_passed"]) == pytest.approx((2 / 3, 1 / 2))
    assert report["best_threshold"] == pytest.approx(0.2)
    assert (report["examples"], report["best_balanced_accuracy"]) == (5, 0.75)


def test_the_best_threshold_can_always_be_given_back_to_verify():
    for supports in ([1.0, 1.0], [0.0, 0.0], [0.0, 1.0], [1.0, 0.0]):
        assert 0 < scored(supports, [True, False])["best_threshold"] < 1


def test_claims_of_one_kind_get_only_the_figures_that_mean_something():
    report = scored([0.9, 0.2], [True, True])
    assert (report["auc"], report["true_passed"], report["false_passed"]) == (None, 0.5, None)


def test_a_bad_label_is_named_before_the_model_reads_anything():
    nli = scripted(lambda *_: NEITHER)
    rows = [{"document": "A.", "claim": "B.", "supported": label} for label in (True, "maybe")]
    with pytest.raises(tfnli.UserError, match="maybe"):
        evaluate_claims(nli, rows)
    assert not nli.seen


def test_span_f1_counts_characters():
    row = {"document": "It is red.", "claim": "It is blue.", "supported": False}
    rows = [row | {"spans": [{"start": 3, "end": 10}]}, row]  # "is blue", where "blue" is found
    assert evaluate_claims(word_model(), rows)["span_f1"] == pytest.approx(2 * 4 / (7 + 4))
    assert "span_f1" not in evaluate_claims(word_model(), [row])


def pairs_of(*rows, **options):
    rows = [{"document": DOCUMENT, "supported": False} | row for row in rows]
    return list(training_pairs(labelled_claims(rows), **options))


def marked(pair):
    return [(pair.hypothesis[m.start : m.end], *m[2:5]) for m in marks.marks_of(pair)]


def test_training_reads_what_verify_reads_and_knows_the_wrong_words():
    row = {"claim": "Hi! Yes, rust is.", "question": "Is rust covered?"}
    nli = word_model()
    nli.verify(DOCUMENT, **row)
    spans = [{"start": 4, "end": 7, "kind": "contradicted"}]
    (pair,) = pairs_of(row | {"spans": spans, "no_claim": [{"start": 0, "end": 3}]})
    assert [pair.texts] == nli.seen and pair.label == "non-entailment"
    assert marked(pair) == [
        ("Hi!", marks.SUPPORTED, 1, 0),
        ("Hi!", marks.NO_CLAIM, 1, 0),
        ("Yes, rust is.", marks.SUPPORTED, 2, marks.CONTRADICTED),
        ("Yes", marks.CONTRADICTED, 2, marks.CONTRADICTED),
    ]


def test_without_spans_no_single_sentence_is_blamed_for_a_false_answer():
    (pair,) = pairs_of({"claim": "Rust is covered. " * 60})
    sentences, stops = marked(pair)[:60], marked(pair)[60:]
    assert sentences == [("Rust is covered.", marks.ANY, 1, marks.WRONG)] * 60
    assert stops == [(".", marks.FINE, 1, marks.WRONG)] * 60


def test_the_stops_of_a_wrong_span_are_taught_as_fine_but_a_decimal_point_is_not():
    claim = "Yes, it costs 2.50!"
    (pair,) = pairs_of({"claim": claim, "spans": [{"start": 0, "end": len(claim)}]})
    found = [(text, allowed) for text, allowed, *_ in marked(pair)]
    assert found[1:] == [(claim, marks.WRONG), (",", marks.FINE), ("!", marks.FINE)]


def test_answers_share_a_reading_only_if_their_questions_differ():
    asked = [("Where?", "Leeds."), ("Where?", "In Leeds."), ("Rust?", "No.")]
    rows = [{"question": q, "claim": claim, "supported": True} for q, claim in asked]
    alone, shared = sorted(pairs_of(*rows, together=3), key=lambda pair: len(marked(pair)))
    assert alone.hypothesis.count("Where?") == shared.hypothesis.count("Where?") == 1
    assert {text for text, *_ in marked(alone) + marked(shared)} == {claim for _, claim in asked}
    assert [sentence for _, _, sentence, _ in marked(shared)] == [1, 2]


def test_calibration_moves_the_best_threshold_to_a_half_whatever_the_share_of_false_answers():
    random = np.random.default_rng(0)
    supported = np.arange(20_000) < 18_000
    logits = random.normal(np.where(supported, 1.0, 3.0))  # of being wrong: best cut at 2
    scale, shift = fit_calibration(special.expit(-(3 * logits + 1)), supported, present=(3, 1))
    assert (scale, -shift / scale) == pytest.approx((2, 2), abs=0.2)
    assert fit_calibration([0.1, 0.2], [True, True], present=(3, 1)) == (3, 1)


def test_calibration_undoes_a_drift_from_the_supports_that_are_to_be_kept():
    logits = np.random.default_rng(0).normal(1, 2, 5000)  # a strict model: most answers fail
    earlier, drifted = special.expit(-logits), special.expit(-(2 * logits - 3))
    assert fit_calibration([], [], kept=list(zip(earlier, earlier, strict=True))) == pytest.approx(
        (1, 0), abs=1e-3
    )
    undone = fit_calibration([], [], kept=list(zip(drifted, earlier, strict=True)))
    assert undone == pytest.approx((0.5, 1.5), abs=0.05)
