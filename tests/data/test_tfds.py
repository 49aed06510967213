import pytest

from tfnli.errors import UserError
from tfnli.runtime import import_tensorflow


@pytest.fixture
def tfds(tmp_path, monkeypatch):
    """TFDS with an empty folder of its own, and no calls to its public bucket."""
    import_tensorflow()
    import tensorflow_datasets as tfds

    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    return tfds


def test_a_stored_set_is_read_with_its_own_label_names(tfds, tmp_path, triples):
    label = tfds.features.ClassLabel(names=["not_entailment", "entailment"])
    examples = [
        (n, {"premise": f"Café {n}.", "hypothesis": "Open.", "label": n - 1}) for n in range(3)
    ]
    tfds.dataset_builders.store_as_tfds_dataset(
        name="tiny_pairs",
        version="1.0.0",
        features=tfds.features.FeaturesDict(
            {"premise": tfds.features.Text(), "hypothesis": tfds.features.Text(), "label": label}
        ),
        split_datasets={"train": examples},
        data_dir=str(tmp_path),
        disable_shuffling=True,
    )
    expected = [
        ("Café 0.", "Open.", None),
        ("Café 1.", "Open.", "non-entailment"),
        ("Café 2.", "Open.", "entailment"),
    ]
    assert triples("tfds:tiny_pairs:train") == expected
    assert triples("tfds:tiny_pairs:1.0.0:train[1:]") == expected[1:]
    with pytest.raises(UserError, match="Choose from train"):
        triples("tfds:tiny_pairs:dev")


def test_scitail_loses_no_row_to_an_open_quotation(tfds, save, monkeypatch, triples):
    rows = ['"Ice floats\tA\tentails', "Rock sinks\tB\tneutral", 'Oil too."\tC\tneutral']
    path = save("\n".join([*rows, "Air rises\tD\tentails\n"]), "train.tsv")
    builder = type(tfds.builder("sci_tail"))
    monkeypatch.setattr(
        builder, "_split_generators", lambda self, _: {"train": self._generate_examples(path)}
    )
    assert sorted(triples("tfds:sci_tail:train"), key=lambda row: row[1]) == [
        ("Ice floats", "A", "entailment"),
        ("Rock sinks", "B", "non-entailment"),
        ("Oil too.", "C", "non-entailment"),
        ("Air rises", "D", "entailment"),
    ]
    assert builder(data_dir=path.parent).info.splits["train"].num_examples == 2


def test_a_failed_download_says_what_to_do(tfds, monkeypatch, triples, capsys):
    def fail(*args, **kwargs):
        print("Downloading")
        raise ConnectionError("no route")

    monkeypatch.setattr(tfds.core.DatasetBuilder, "download_and_prepare", fail)
    with pytest.raises(UserError, match=r"(?s)could not download.*no route.*TFDS_DATA_DIR"):
        triples("tfds:snli:validation")
    assert capsys.readouterr().out == ""
