"""An export of format 1, made once from the run beside it. Never regenerate it."""

import json
import tarfile
from pathlib import Path

import pytest

import tfnli

FOLDER = Path(__file__).parents[1] / "fixtures/format_1"


@pytest.fixture
def export(tmp_path):
    with tarfile.open(FOLDER / "export.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "export"


def test_it_gives_the_answers_that_its_run_gave_and_explains_them(export):
    rows = [json.loads(line) for line in (FOLDER / "answers.jsonl").read_text().splitlines()]
    nli = tfnli.load(export)
    for row, prediction in zip(rows, nli.predict_many(rows), strict=True):
        assert prediction.probabilities == pytest.approx(row["probabilities"], abs=1e-4)
    words = nli.explain("The dam failed.", "It held.").words
    assert [word.text for word in words] == ["The", "dam", "failed", ".", "It", "held", "."]
    assert all(0 < word.alpha < 1 for word in words)


def test_a_later_format_is_refused_and_not_misread(export):
    path = export / "1/assets.extra/tfnli.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(tfnli.UserError, match="Upgrade tfnli"):
        tfnli.load(export)
