import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfnli.tasks.passages import split_passages


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee met J. K. Okoro at 3 p.m. on Jan. 5. ", "They left."],
        ["The U.S. Army paid $2.5 million, or 2. 5 each. ", "It moved to the U.S. ", "The end."],
        ['"Why?" she asked. ', '"Go home." ', "Nobody did! ", "was it late? ", "it was."],
        ["It was John's. ", "Mary had none.[12] ", "So do I. ", "Good."],
        ["A line that is only\nwrapped here.\r\n", "A heading\r\n\r\n", "- one\n", "- two"],
        ["Steps:\n", "1. Open the lid.\n", "2. Pour."],
        ["雨が降った。", "風も吹いた。"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(sentences):
    found = split_passages("".join(sentences))
    assert [passage.text for passage in found] == [sentence.strip() for sentence in sentences]


@given(st.text(alphabet='aB1é😀 .!"\n-', max_size=300))
def test_offsets_are_characters_and_no_word_is_lost(text):
    passages = split_passages(text)
    assert all(text[p.start : p.end] == p.text for p in passages)
    covered = {n for p in passages for n in range(p.start, p.end)}
    assert covered >= {n for n, letter in enumerate(text) if letter.isalnum()}


@pytest.mark.parametrize("text", [" ".join(f"w{n}" for n in range(250)), "x" * 9000])
def test_text_without_stops_becomes_overlapping_windows(text):
    windows = split_passages(text)
    assert (windows[0].start, windows[-1].end) == (0, len(text)) and len(windows) > 4
    assert all(after.start < before.end for before, after in itertools.pairwise(windows))
    assert all(len(window.text.split()) <= 80 for window in windows)
