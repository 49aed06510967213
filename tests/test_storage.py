import errno
import os
import subprocess
import sys

import pytest

from tfnli.storage import staged, staging_folder, write_json

WRITER = """
import sys, pathlib
from tfnli.storage import staged
with staged(pathlib.Path(sys.argv[1])) as staging:
    staging.write_text("whole")
    print(flush=True)
    sys.stdin.read()
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_next_writer_clears_after_a_killed_one_and_spares_a_live_one(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "killed"], **pipes) as killed,
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "live"], **pipes) as live,
    ):
        assert killed.stdout.readline() and live.stdout.readline()
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob(".staged-*"))) == 2
        write_json(tmp_path / "next", {})
        assert len(list(tmp_path.glob(".staged-*"))) == 1
    assert (names_in(tmp_path)) == ["live", "next"]
    assert (tmp_path / "live").read_text() == "whole"


def test_a_staging_folder_may_be_renamed(tmp_path):
    with staging_folder(tmp_path) as folder:
        write_json(folder / "model.json", {})
        folder.rename(tmp_path / "1")
    assert (names_in(tmp_path), names_in(tmp_path / "1")) == (["1"], ["model.json"])


@pytest.mark.parametrize(
    "error",
    [
        lambda staging: OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        lambda staging: OSError(errno.EACCES, os.strerror(errno.EACCES), str(staging)),
        lambda staging: RuntimeError(f"could not create {staging}"),
    ],
)
def test_an_error_names_the_users_path(error, tmp_path):
    with pytest.raises(OSError) as raised, staged(tmp_path / "out.csv") as staging:
        raise error(staging)
    assert str(tmp_path / "out.csv") in str(raised.value) and ".staged" not in str(raised.value)
    assert not names_in(tmp_path)


def test_a_missing_folder_is_named_and_another_files_error_is_left_alone(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone/out\.json'$"):
        write_json(tmp_path / "gone" / "out.json", {})
    with pytest.raises(FileNotFoundError, match=r"input\.csv"), staged(tmp_path / "out.csv"):
        (tmp_path / "input.csv").read_text()
