import hashlib
import json

import pytest

import tfnli
from tests.fixtures.commands import run_command
from tfnli.models.locate import locate
from tfnli.text.graph_parser import SHIPPED_WEIGHTS


def test_the_preset_is_small_and_was_trained_with_the_shipped_parser():
    """Before the parser is replaced, the preset needs a copy of it, as parser.safetensors."""
    folder = locate("robust").folder
    description = json.loads((folder / "preset.json").read_text())
    assert description["parser_sha256"] == hashlib.sha256(SHIPPED_WEIGHTS.read_bytes()).hexdigest()
    assert sum(path.stat().st_size for path in [*folder.iterdir(), SHIPPED_WEIGHTS]) < 15e6


def test_an_unknown_name_lists_the_presets():
    assert "a preset: robust" in run_command("export", "--model=x", "--export_dir=y", status=2).err


@pytest.mark.external
def test_the_default_model_is_not_fooled_by_shared_words():
    pairs = {
        ("If the dam failed, the town flooded.", "The town flooded."): False,
        ("Because the dam failed, the town flooded.", "The town flooded."): True,
        ("The otter followed the canoe.", "The canoe followed the otter."): False,
        ("The otter followed the canoe.", "The canoe was followed by the otter."): True,
        ("The boy beside the referee sneezed.", "The referee sneezed."): False,
    }
    found = [prediction.label == "entailment" for prediction in tfnli.load().predict_many(pairs)]
    assert found == list(pairs.values())
