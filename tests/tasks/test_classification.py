import csv

import pytest

import tfnli
from tests.fixtures.commands import run_command
from tests.tasks.scripted import scripted

# Contradiction, entailment, neutral.
TOPICS = {"sport": (0.1, 0.8, 0.1), "law": (0.1, 0.2, 0.7), "art": (0.6, 0.2, 0.2)}


def judge(premise, hypothesis):
    if "painting" in premise and "art" in hypothesis:
        return 0.0, 1.0, 0.0
    return next(scores for topic, scores in TOPICS.items() if topic in hypothesis)


def test_one_label_is_chosen_by_the_odds_of_entailment():
    nli = scripted(judge)
    found = nli.classify("A late goal.", ["law", "sport", "art"], template="{x} Topic: {}.")
    assert (found.label, found.labels) == ("sport", ("sport",))
    # The odds are 1/4, 4 and 1/4.
    assert found.probabilities == pytest.approx({"law": 1 / 18, "sport": 16 / 18, "art": 1 / 18})
    assert ("A late goal.", "{x} Topic: law.") in nli.seen


def test_several_labels_are_judged_one_by_one_against_denial():
    found = scripted(judge).classify("A late goal.", ["law", "sport", "art"], multi_label=True)
    assert found.probabilities == pytest.approx({"law": 2 / 3, "sport": 8 / 9, "art": 1 / 4})
    assert found.labels == ("sport", "law")
    none = scripted(judge).classify("A goal.", ["sport"], multi_label=True, threshold=0.9)
    assert none.labels == ()


def test_many_texts_keep_their_order():
    found = scripted(judge).classify_many(["A painting. " * 100, "A goal."], ["sport", "art"])
    assert [(f.label, f.truncated) for f in found] == [("art", True), ("sport", False)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--labels is required"),
        (["--labels=art"], "--multi_label"),
        (["--labels=art,art"], "each label once"),
        (["--labels=art,,law"], "none empty"),
        (["--labels=art,law", "--template=About it"], "has no {}"),
        (["--labels=art,law", "--threshold=2"], "from 0 to 1"),
        (["--labels=art,law", "--output=out.doc"], "ends in .jsonl"),
    ],
)
def test_a_wrong_question_is_refused_before_a_model_loads(flags, message):
    result = run_command("classify", "--model=absent", "--data=absent", *flags, status=2)
    assert message in result.err


def test_the_command_writes_a_table_in_which_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.setattr(tfnli, "load", lambda *_, **__: scripted(judge))
    (tmp_path / "in.csv").write_text('text\n=1+1, a painting\n""\nA goal\n')
    command = "classify", "--model=m", f"--data={tmp_path / 'in.csv'}", "--labels=sport,art"
    run_command(*command, f"--output={tmp_path / 'out.csv'}")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["text"], row["prediction"]) for row in rows] == [
        ("'=1+1, a painting", "art"),
        ("", ""),
        ("A goal", "sport"),
    ]
    assert "line 3" in rows[1]["error"] and float(rows[2]["probability_sport"]) > 0.9
    assert run_command(*command, "--multi_label").rows[0]["prediction"] == ["art", "sport"]
