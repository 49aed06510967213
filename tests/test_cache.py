import os

import pytest

from tfnli.cache import cached, find
from tfnli.errors import UserError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TFNLI_CACHE_DIR", str(tmp_path))


def holding(text):
    return lambda path: path.write_text(text)


def test_an_entry_is_written_once_for_each_key():
    assert cached("word", ["a", b"b"], holding("first")).read_text() == "first"
    assert cached("word", ["a", b"b"], holding("second")).read_text() == "first"
    assert cached("word", ["ab"], holding("third")).read_text() == "third"
    assert cached("other", ["ab"], holding("fourth")).read_text() == "fourth"


def test_a_damaged_folder_is_written_again():
    def write(path):
        path.mkdir()
        (path / "part").write_text("whole")

    (cached("folder", ["a"], write) / "part").write_text("whale")
    assert find("folder", ["a"]) is None
    assert (cached("folder", ["a"], write) / "part").read_text() == "whole"


def test_a_failed_write_leaves_nothing(tmp_path):
    def fail(path):
        path.write_text("half")
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        cached("word", ["a"], fail)
    assert not list((tmp_path / "entries").iterdir())


def test_the_entry_that_was_used_longest_ago_makes_room(monkeypatch):
    monkeypatch.setenv("TFNLI_CACHE_GB", "250e-9")
    for age, key in enumerate("ab"):
        os.utime(cached("word", [key], holding("x" * 100)), (age, age))
    find("word", ["a"])
    cached("word", ["c"], holding("x" * 100))
    assert [key for key in "abc" if find("word", [key])] == ["a", "c"]


def test_what_a_killed_writer_left_is_removed(tmp_path):
    left = tmp_path / "entries/.writing-x"
    left.mkdir(parents=True)
    os.utime(left, (0, 0))
    cached("word", ["a"], holding("x"))
    assert not left.exists()


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("TFNLI_CACHE_GB", "5G")
    with pytest.raises(UserError, match="TFNLI_CACHE_GB=5G"):
        cached("word", ["a"], holding("x"))
