import pytest
import tensorflow as tf

from tfnli.encoders.hugging_face_vocabulary import read_vocabulary
from tfnli.text.graph_parser import GraphParser
from tfnli.text.preprocessor import Preprocessor, pad
from tfnli.text.vocabulary import BERT_MARKERS, bert_vocabulary

PIECES = [*BERT_MARKERS, "the", "dog", "##s", "bark", "##ed", "don", "'", "t", "cannot", "a", "b"]
VOCABULARY = bert_vocabulary(PIECES, lowercase=True)


def preprocess(pairs, max_length=64, vocabulary=VOCABULARY, parser=None):
    columns = (tf.constant(column) for column in zip(*pairs, strict=True))
    features, truncated = Preprocessor(vocabulary, max_length, parser)(*columns)
    lists = {name: rows.to_list() for name, rows in features.items()}
    return [
        {name: rows[i] for name, rows in lists.items()} | {"truncated": bool(truncated[i])}
        for i in range(len(pairs))
    ]


def spell(row):
    return " ".join(PIECES[index] for index in row["token_ids"])


def test_words_and_pieces_point_at_each_other():
    (row,) = preprocess([("The dogs don't bark", "the dog cannot")])
    assert spell(row) == "[CLS] the dog ##s don ' t bark [SEP] the dog cannot [SEP]"
    assert row["piece_words"] == [-1, 0, 1, 1, 2, 3, 3, 4, -1, 5, 6, 7, -1]
    assert row["word_pieces"] == [1, 2, 4, 5, 7, 9, 10, 11, 11]
    assert row["sentence_ids"] == [1] * 5 + [2] * 4
    assert row["word_ids"] == [1, 2, 3, 4, 5, 1, 6, 7, 8]
    assert row["overlaps"] == [1, 0, 0, 0, 0, 1, 0, 0, 0]


def test_unknown_words_match_by_spelling_and_not_each_other():
    (row,) = preprocess([("Quokka STRASSE numbat numbat", "Straße wombat")])
    assert spell(row).count("[UNK]") == 6
    assert row["word_ids"] == [1, 2, 3, 3, 2, 4]
    assert row["overlaps"] == [0, 1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("premise", "hypothesis", "kept"),
    [(5, 3, (5, 3)), (6, 3, (5, 3)), (50, 6, (2, 6)), (50, 50, (2, 6)), (1, 50, (1, 7))],
)
def test_a_long_pair_loses_its_premises_end_first(premise, hypothesis, kept):
    (row,) = preprocess([("the " + "a " * (premise - 1), "b " * hypothesis)], max_length=11)
    assert spell(row) == "[CLS] the " + "a " * (kept[0] - 1) + "[SEP] " + "b " * kept[1] + "[SEP]"
    assert row["sentence_ids"] == [1] * kept[0] + [2] * kept[1]
    assert row["truncated"] == (kept != (premise, hypothesis))


def test_text_beyond_the_byte_limit_is_reported_although_few_pieces_were_seen():
    (row,) = preprocess([(" " * 100_000 + "dog", "dog")])
    assert row["truncated"]


def test_heads_and_lemmas_lie_on_the_pairs_axis():
    (row,) = preprocess([("The dogs slept.", "A dog sleeps.")], parser=GraphParser())
    assert row["heads"] == [1, 2, -1, 2, 5, 6, -1, 6]
    assert row["lemma_ids"] == [1, 2, 3, 4, 5, 2, 3, 4]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_odd_batch_mates_change_nothing(checkpoints, family):
    options = {"vocabulary": read_vocabulary(checkpoints[family], family), "parser": GraphParser()}
    pairs = [(b"", b""), (b"The ferry left.", b"It left."), (b"\xff\xfe cut \xe2\x82", b"\x00")]
    pairs += [(b"word " * 200_000, b"x" * 1_000_000), (b"Rain fell.", b"")]
    together = preprocess(pairs, **options)
    assert together == [preprocess([pair], **options)[0] for pair in pairs]
    assert [row["truncated"] for row in together] == [False, False, False, True, False]


def test_padding_is_no_word_and_has_no_head():
    preprocessor = Preprocessor(VOCABULARY, 64, GraphParser())
    features, _ = preprocessor(tf.constant(["dog", ""]), tf.constant(["", ""]))
    dense = {name: value.numpy().tolist() for name, value in pad(features).items()}
    assert dense["padding_mask"] == [[1, 1, 1, 1], [1, 1, 1, 0]]
    assert dense["piece_words"] == [[-1, 0, -1, -1], [-1] * 4]
    assert dense["word_ids"] == [[1], [0]]
    assert dense["heads"] == [[-1], [-1]]
