import gzip

import numpy as np
import pytest
from tqdm import tqdm

from tfnli.encoders import vector_files
from tfnli.encoders.vector_files import read_vectors
from tfnli.errors import UserError

PLAIN = "the 0.5 -1.0\n1990 2.0 0.25\n. . . 3.0 4e-1\nroute 66 1.5 2.5\nà\u00a0la 0.0 1.0\n"
EXPECTED = {
    "the": [0.5, -1],
    "1990": [2, 0.25],
    ". . .": [3, 0.4],
    "route 66": [1.5, 2.5],
    "à\u00a0la": [0, 1],
}
FORMS = {
    "GloVe": PLAIN.encode(),
    "word2vec": b"5 2\n" + PLAIN.replace("\n", " \n").encode(),
    "gzipped": gzip.compress(PLAIN.encode()),
    "Windows": PLAIN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "tabs": PLAIN.replace(" 0.", "\t0.").encode(),
}


def read(tmp_path, contents, wanted=(), num_first=99):
    (tmp_path / "v.txt").write_bytes(contents)
    rows, table = read_vectors(tmp_path / "v.txt", wanted, num_first)
    return {word: pytest.approx(table[row].tolist()) for word, row in rows.items()}


@pytest.mark.parametrize("contents", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_vectors(tmp_path, contents):
    assert read(tmp_path, contents) == EXPECTED


def test_only_the_first_and_the_wanted_vectors_are_kept(tmp_path):
    assert list(read(tmp_path, PLAIN.encode(), {"route 66", "absent"}, 1)) == ["the", "route 66"]


def test_a_file_is_parsed_once_whichever_words_are_wanted(tmp_path, monkeypatch):
    monkeypatch.setenv("TFNLI_CACHE_DIR", str(tmp_path / "cache"))
    parsed, lines = [], vector_files._lines
    monkeypatch.setattr(vector_files, "_lines", lambda path: parsed.append(path) or lines(path))
    assert list(read(tmp_path, PLAIN.encode(), num_first=1)) == ["the"]
    assert read(tmp_path, PLAIN.encode()) == EXPECTED and len(parsed) == 1
    assert read(tmp_path, PLAIN.replace("0.5", "0.7").encode())["the"] == [0.7, -1]


def test_a_slow_file_shows_its_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TFNLI_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(vector_files, "progress_bar", lambda **o: tqdm(**o | {"delay": 0}))
    read(tmp_path, gzip.compress(PLAIN.encode()))
    assert "reading v.txt: 100%" in capsys.readouterr().err


def test_a_repeated_word_keeps_its_first_vector_and_is_reported(tmp_path, caplog):
    assert read(tmp_path, f"{PLAIN}the 9.0 9.0".encode()) == EXPECTED
    assert "'the', line 6" in caplog.text


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (f"{PLAIN}cat 0.5".encode(), "v.txt, line 6: 1 numbers, where the file's vectors have 2"),
        (f"{PLAIN}cat 0.5 0.5 0.5".encode(), "line 6: 3 numbers"),
        (b"a 1 0\nb 0 1\nc 1 1 0", "line 3: 3 numbers"),
        (f"{PLAIN}\ncat 0,5 0.5".encode(), "line 7: '0,5' stands where a number should"),
        (f"{PLAIN}cat nan 0.5".encode(), "line 6: a number is infinite or nan"),
        (PLAIN.encode("latin-1"), "line 5: the word .* is not UTF-8"),
        (b"cat,0.5,0.5", "line 1: it does not end in numbers"),
        (f"9 2\n{PLAIN}".encode(), "line 1: it announces 9 vectors, and the file has 5"),
        (b"1 2\ncat " + np.ones(2, "f").tobytes(), "line 2: .* binary format"),
        (gzip.compress(PLAIN.encode())[:-9], "is damaged"),
        (PLAIN.encode("utf-16"), "is UTF-16"),
        (b"PK\x03\x04", "Unpack it"),
        (b"\n", "holds no vectors"),
    ],
)
def test_a_fault_is_named_with_its_line_even_in_a_row_that_is_not_kept(tmp_path, contents, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, contents, num_first=1)


@pytest.mark.external
def test_gloves_own_files_are_read(data_dir):
    for path in sorted((data_dir / "formats/glove").iterdir()):
        rows, table = read_vectors(path, (), 1000)
        assert f".{table.shape[1]}d" in path.name and len(rows) == len(table) > 50
    assert table[rows["the"], 0] == pytest.approx(0.27204)
