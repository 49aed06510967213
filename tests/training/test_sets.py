"""Labelled texts, claims and augmented pairs as training data."""

import json
import subprocess
import sys

import pytest

from tests.fixtures.commands import run_command
from tests.training.runs import metrics, train
from tfnli.augmentation import Made
from tfnli.data import write_rows
from tfnli.training import Robustness, TrainingConfig, run_directory
from tfnli.training.sets import read_sets

TEXTS = [{"text": "We won.", "label": "sport"}, {"text": "Shares fell.", "label": "money"}]
CLAIMS = [
    {"document": "The boat sank.", "claim": "A boat sank.", "supported": True},
    {"document": "The boat sank.", "claim": "A boat flew.", "supported": False},
]


def written(path, rows):
    write_rows(rows, str(path))
    return str(path)


def test_pairs_claims_and_texts_train_together(tmp_path):
    config = TrainingConfig(
        train_data="sample:train",
        more_train_data=(written(tmp_path / "t.csv", TEXTS), written(tmp_path / "c.jsonl", CLAIMS)),
        eval_data=str(tmp_path / "c.jsonl"),
        max_train_pairs=2,
        template="On {}.",
        encoder="tiny",
        output_dir=str(tmp_path / "run"),
    )
    with read_sets(config) as sets:
        found = {name: [(*p.texts, p.label) for p in pairs] for name, pairs in sets.pairs.items()}
    claims = [
        ("The boat sank.", "A boat sank.", "entailment"),
        ("The boat sank.", "A boat flew.", "non-entailment"),
    ]
    assert found["eval"] == claims == found["train"][2:4]
    assert found["train"][4:6] == [
        ("We won.", "On sport.", "entailment"),
        ("We won.", "On money.", "non-entailment"),
    ]


@pytest.mark.external
def test_a_run_on_labelled_texts_resumes_and_classifies_with_no_labels_given(tmp_path):
    data, folder = written(tmp_path / "texts.csv", TEXTS), tmp_path / "run"
    flags = f"--train_data={data}", f"--eval_data={data}", "--template=On {}."
    train(folder, *flags, "--max_steps=0")
    assert "resuming" in train(folder, *flags, "--max_steps=0").err and metrics(folder)["best"]
    assert (
        json.loads((folder / "model.json").read_text())["tasks"]["classify"]["template"] == "On {}."
    )
    rows = run_command("classify", f"--model={folder}", f"--data={data}").rows
    assert set(rows[0]["probabilities"]) == {"money", "sport"}


@pytest.mark.parametrize("flag", ["--labels=a,b", "--template=On {}.", "--none_label=other"])
def test_an_option_for_texts_is_not_ignored_on_pairs(flag, tmp_path):
    assert f"{flag.partition('=')[0]} is for rows of `text`" in train(tmp_path, flag, status=2).err


def test_the_package_runs_as_a_module_and_constructions_need_a_count():
    command = [sys.executable, "-m", "tfnli", "train", "--flagfile=smoke", "--constructions=roles"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "--augment=1000" in result.stderr


def weather(_, entailed):
    return Made(
        "it rains",
        "it is wet" if entailed else "it is dry",
        "entailment" if entailed else "contradiction",
    )


def test_a_construction_of_ones_own_makes_the_augmented_pairs_and_is_recorded(tmp_path):
    config = TrainingConfig(
        train_data="sample:train",
        max_train_pairs=6,
        encoder="tiny",
        output_dir=str(tmp_path),
        robustness=Robustness(augment=2, constructions=(weather,)),
    )
    with read_sets(config) as sets:
        assert [pair.hypothesis[:9] for pair in sets.pairs["train"]][6:] == [
            "It is wet",
            "It is dry",
        ]
        record = run_directory.describe(config, sets.pairs)
    assert record["config"]["robustness"]["constructions"] == ["weather"]
