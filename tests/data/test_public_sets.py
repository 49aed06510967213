"""The layouts of the public sets, with invented rows; then the real files, if at hand."""

import json
from collections import Counter

import pytest

from tfnli.data import read_pairs

P, H = '"Look out," cried the "new" skipper.', "Someone shouted."
PARSES = "sentence1_binary_parse|sentence2_binary_parse|sentence1_parse|sentence2_parse"
VOTES = "label1|label2|label3|label4|label5"
GLUE = f"index|captionID|pairID|{PARSES}|sentence1|sentence2"
GLUE_ROW = f"0|c|p|(|(|(|(|{P}|{H}"
TSV = {
    "snli, short row": (
        f"gold_label|{PARSES}|sentence1|sentence2|captionID|pairID|{VOTES}",
        f"neutral|(|(|(|(|{P}|{H}|c|p|entailment",
        "neutral",
    ),
    "glue, 11 of 15": (f"{GLUE}|{VOTES}|gold_label", f"{GLUE_ROW}|x|neutral", "neutral"),
    "glue, 15 of 11": (f"{GLUE}|label1|gold_label", f"{GLUE_ROW}|x|x|x|x|x|neutral", "neutral"),
    "glue, test": (GLUE, GLUE_ROW, None),
    "rte": ("index|sentence1|sentence2|label", f"0|{P}|{H}|not_entailment", "non-entailment"),
    "qnli": ("index|question|sentence|label", f"0|{H}|{P}|entailment", "entailment"),
    "mrpc": ("\ufeffQuality|#1 ID|#2 ID|#1 String|#2 String", f"0|1|2|{P}|{H}", "non-paraphrase"),
    "sick": (
        "pair_ID|sentence_A|sentence_B|relatedness_score|entailment_judgment",
        f"1|{P}|{H}|4.5|NEUTRAL",
        "neutral",
    ),
    "diagnostic": ("Logic|Domain|Premise|Hypothesis|Label", f"|News|{P}|{H}|neutral", "neutral"),
    "scitail": ("", f"{P}|{H}|neutral", "non-entailment"),
}
SNLI = {"sentence1": P, "sentence2": H, "sentence1_parse": "(", "annotator_labels": []}
JSON = {
    "snli": (SNLI | {"pairID": "1", "gold_label": "neutral"}, "neutral"),
    "snli, no majority": (SNLI | {"pairID": "1", "gold_label": "-"}, None),
    "scitail": (SNLI | {"gold_label": "neutral"}, "non-entailment"),
    "anli": ({"context": P, "hypothesis": H, "label": "c", "model_label": "e"}, "contradiction"),
    "dnli": (
        [{"sentence1": P, "sentence2": H, "label": "negative", "triple1": []}],
        "contradiction",
    ),
}


@pytest.mark.parametrize("layout", TSV)
def test_native_tsv_is_read_without_flags(layout, save, triples):
    header, row, label = TSV[layout]
    assert triples(save(f"{header}\n{row}\n".replace("|", "\t"), "dev.txt")) == [(P, H, label)]


@pytest.mark.parametrize("layout", JSON)
def test_native_json_is_read_without_flags(layout, save, triples):
    row, label = JSON[layout]
    assert triples(save(json.dumps(row), "dev.txt")) == [(P, H, label)]


@pytest.mark.external
@pytest.mark.parametrize(
    ("name", "labelled", "labels"),
    [
        ("mnli/dev_matched.jsonl.gz", 9815, "contradiction entailment neutral"),
        ("snli/snli_1.0_dev.jsonl.gz", 9842, "contradiction entailment neutral"),
        ("dnli/dev.jsonl.gz", 3158, "contradiction entailment neutral"),
        ("anli/R1/dev.jsonl", 1000, "contradiction entailment neutral"),
        ("sick/SICK_train.txt", 4500, "contradiction entailment neutral"),
        ("glue_diagnostic/diagnostic-full.tsv", 1104, "contradiction entailment neutral"),
        ("hans/heuristics_evaluation_set.txt", 30000, "entailment non-entailment"),
        ("scitail/test.jsonl.gz", 2126, "entailment non-entailment"),
        ("formats/scitail/snli_format/scitail_1.0_dev.txt", 4, "entailment non-entailment"),
        ("formats/scitail/tsv_format/scitail_1.0_dev.tsv", 6, "entailment non-entailment"),
        ("rte/train.tsv", 2490, "entailment non-entailment"),
        ("qnli/dev.tsv", 5463, "entailment non-entailment"),
        ("mrpc/msr_paraphrase_train.txt", 4076, "non-paraphrase paraphrase"),
    ],
)
def test_real_files_give_their_published_counts(data_dir, name, labelled, labels):
    counts = Counter(pair.label for pair in read_pairs(data_dir / name) if pair.label)
    assert (counts.total(), sorted(counts)) == (labelled, labels.split())


@pytest.mark.external
@pytest.mark.parametrize(
    "name",
    [
        "rte/train.tsv",
        "qnli/dev.tsv",
        "mrpc/msr_paraphrase_test.txt",
        "glue_diagnostic/diagnostic-full.tsv",
    ],
)
def test_real_tsv_cells_are_what_lies_between_the_tabs(data_dir, name):
    lines = (data_dir / name).read_text("utf-8").rstrip("\n").split("\n")[1:]
    assert ["\t".join(pair.fields.values()) for pair in read_pairs(data_dir / name)] == lines
