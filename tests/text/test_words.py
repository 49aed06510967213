import pytest
import tensorflow as tf

from tfnli.text.words import list_words, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don't know, and can't say.", "I do n't know , and ca n't say ."),
        ("It’s the pupils' and Ana's.", "It ’s the pupils ' and Ana 's ."),
        ("We do n't think it 's so", "We do n't think it 's so"),
        ("You cannot, she's gonna", "You can not , she 's gon na"),
        ("Mr. J. Okafor left the U.S. at 10:30", "Mr. J. Okafor left the U.S. at 10:30"),
        ("A well-known $1,000.50 fee--or 3%...", "A well - known $ 1,000.50 fee -- or 3 % ..."),
        ("Write to a.b@example.org.", "Write to a.b@example.org ."),
        ("Zoë\u00a0at\x00five o'clock 😀", "Zoë at five o'clock 😀"),
        (" \t", ""),
    ],
)
def test_words_follow_spacys_conventions(text, words):
    assert list_words([text]) == [words.split()]


def test_offsets_cut_each_word_out_of_its_text():
    texts = ["Café owners didn't  come.", "", "Ünal's here"]
    words = split_words(tf.constant(texts))
    assert words.rows.numpy().tolist() == [0] * 6 + [2] * 3
    for word, row, start, end in zip(*(field.numpy() for field in words), strict=True):
        assert texts[row].encode()[start:end] == word
