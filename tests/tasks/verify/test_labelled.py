import pytest

import tfnli
from tests.tasks.scripted import ENTAILS, NEITHER, scripted
from tfnli.tasks.verify import Verification, evaluate_claims, training_pairs
from tfnli.tasks.verify.labelled import score_claims

DOCUMENT = ["Not covered:\n- Rust", "The shop is in Leeds."]


def scored(supports, supported):
    return score_claims([Verification(x, 0, "", None, (), False) for x in supports], supported)


def test_the_figures_are_those_worked_out_by_hand():
    report = scored([0.9, 0.4, 0.3, 0.6, 0.1], [True, True, True, False, False])
    assert report["auc"] == pytest.approx(4 / 6)
    assert report["balanced_accuracy"] == pytest.approx((1 / 3 + 1 / 2) / 2)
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


def test_training_reads_what_verify_reads():
    row = {"document": DOCUMENT, "claim": "Hi! No.", "question": "Is rust covered?"}
    nli = scripted(lambda *_: ENTAILS)
    nli.verify(**row)
    (pair,) = training_pairs([row | {"supported": True}])
    assert pair.texts in nli.seen and pair.label == "entailment"
    assert pair.texts == ("Not covered: Rust.\nThe shop is in Leeds.", "Is rust covered? No.")


def test_no_single_sentence_is_blamed_for_a_false_answer():
    claim = "Rust is covered. The shop is in Leeds."
    (pair,) = training_pairs([{"document": DOCUMENT, "claim": claim, "supported": False}])
    assert (pair.hypothesis, pair.label) == (claim, "non-entailment")
    assert "Rust" in pair.premise and "Leeds" in pair.premise
