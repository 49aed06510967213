import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import tfnli
from tests.fixtures.commands import run_command
from tfnli.encoders.low_rank_adapter import at_rank
from tfnli.models import NLIClassifier
from tfnli.models.locate import locate
from tfnli.text.graph_parser import SHIPPED_WEIGHTS

PRESETS = ["robust", "robust-1", "robust-2", "robust-base", "robust-base-1"]
SHARED_WORDS = {
    ("If the dam failed, the town flooded.", "The town flooded."): False,
    ("Because the dam failed, the town flooded.", "The town flooded."): True,
    ("The otter followed the canoe.", "The canoe followed the otter."): False,
    ("The otter followed the canoe.", "The canoe was followed by the otter."): True,
    ("The boy beside the referee sneezed.", "The referee sneezed."): False,
}
MEANINGS = {
    ("The user likes hiking.", "The user likes chess."): "neutral",
    ("A woman is playing the harp.", "A woman is playing the tuba."): "contradiction",
    ("No guest brought a dog.", "No guest brought a small dog."): "entailment",
    ("The ferry holds 340 people.", "The ferry holds fewer than 300 people."): "contradiction",
}


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_small_and_was_trained_with_the_shipped_parser(name):
    """Before the parser is replaced, such a preset needs a copy of it, as parser.safetensors."""
    folder = locate(name).folder
    description = json.loads((folder / "preset.json").read_text())
    shipped = hashlib.sha256(SHIPPED_WEIGHTS.read_bytes()).hexdigest()
    assert description["parser_sha256"] == (shipped if description["model"]["parser"] else None)
    assert description["base"]["name"].startswith("hf://") and not folder.is_symlink()
    assert sum(path.stat().st_size for path in folder.iterdir()) < 20e6


def test_an_unknown_name_lists_the_presets():
    error = run_command("export", "--model=x", "--export_dir=y", status=2).err
    assert f"a preset: {', '.join(PRESETS)}." in error


@pytest.mark.external
@pytest.mark.parametrize("name", ["robust-1", "robust-2", "robust-base-1"])
def test_an_earlier_preset_answers_as_it_did_when_it_was_released(name):
    lines = (Path(__file__).parents[1] / f"fixtures/{name}_answers.jsonl").read_text("utf-8")
    rows = [json.loads(line) for line in lines.splitlines()]
    found = NLIClassifier.from_preset(name).predictor().predict_many(rows)
    for row, prediction in zip(rows, found, strict=True):
        assert prediction.probabilities == pytest.approx(row["probabilities"], abs=1e-4)


@pytest.mark.external
@pytest.mark.parametrize("name", ["robust", "robust-base"])
def test_a_preset_is_not_fooled_and_fine_tunes_and_exports(name, tmp_path):
    model = NLIClassifier.from_preset(name)
    model.fit([("A dog runs.", "An animal moves.")], ["entailment"], verbose=0)
    assert int(model.optimizer.iterations) == 1
    nli = tfnli.load(model.export(tmp_path))
    entailed = [found.label == "entailment" for found in nli.predict_many(list(SHARED_WORDS))]
    assert entailed == list(SHARED_WORDS.values())
    assert [found.label for found in nli.predict_many(list(MEANINGS))] == list(MEANINGS.values())
    assert nli.classify("The striker scored twice.", ["sport", "politics"]).label == "sport"


def test_an_adapter_that_is_stored_at_a_lower_rank_makes_the_same_change():
    down, up = np.arange(6.0).reshape(3, 2), np.arange(8.0).reshape(2, 4)
    filled = at_rank("adapter_0_key/down", down, 5), at_rank("adapter_0_key/up", up, 5)
    assert [array.shape for array in filled] == [(3, 5), (5, 4)]
    np.testing.assert_array_equal(filled[0] @ filled[1], down @ up)
