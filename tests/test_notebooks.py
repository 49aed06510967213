"""The notebooks run from top to bottom, at a size that is set after their `parameters` cell."""

import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Run a notebook, and return everything that it showed."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def execute(name, **parameters):
        notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
        (cell,) = (c for c in notebook.cells if "parameters" in c.metadata.get("tags", ()))
        assert all(f"{key} = " in cell.source for key in parameters)
        cell.source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items())
        NotebookClient(notebook, timeout=900).execute(cwd=tmp_path)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        return "\n".join(
            str(part)
            for output in outputs
            for part in (output.get("text", ""), *output.get("data", {}).values())
        )

    return execute


def test_the_notebooks_hold_a_whole_clean_run_and_install_in_one_way():
    notebooks = [nbformat.read(path, 4) for path in FOLDER.glob("*.ipynb")]
    code = [[cell for cell in n.cells if cell.cell_type == "code"] for n in notebooks]
    assert len(code) == 3 and len({cells[0].source for cells in code}) == 1
    for cells in code:
        assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
        outputs = [output for cell in cells for output in cell.outputs]
        assert outputs and all(output.output_type != "error" for output in outputs)
        assert not re.search(r"/(?:home|root|tmp|work|Users)/", str(outputs))


@pytest.mark.external
def test_predict_explain_verify(execute):
    shown = execute("1_predict_explain_verify")
    assert "importance" in shown and "Classification(label='sport'" in shown
    assert "['no_claim', 'supported', 'contradicted']" in shown


@pytest.mark.external
def test_fine_tune_export_query(execute, checkpoints, tmp_path):
    flags = [f"--model={checkpoints['bert']}", "--max_steps=2"]
    shown = execute("2_fine_tune_export_query", MORE_FLAGS=flags)
    assert (tmp_path / "mine/export/1/saved_model.pb").exists()
    assert "Accuracy" in shown and shown.count("Prediction(label=") == 2


@pytest.mark.external
def test_layers_on_hans(execute, checkpoints, data_dir, tmp_path):
    shown = execute(
        "3_layers_on_hans",
        TRAIN_DATA="sample:train",
        TRAIN_PAIRS=64,
        HANS=str(data_dir / "hans/heuristics_evaluation_set.txt"),
        HANS_PAIRS=48,
        PRETRAINED=[str(checkpoints["bert"])],
    )
    assert "subsequence/non-entailment" in shown
    assert "+ syntax" in (tmp_path / "hans.html").read_text()
