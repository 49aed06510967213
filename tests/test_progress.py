import io
import itertools
import sys

import pytest

from tfnli.progress import progress_bar


@pytest.mark.parametrize(("terminal", "drawings"), [(True, range(50, 103)), (False, range(3, 9))])
def test_a_log_file_is_not_flooded(monkeypatch, terminal, drawings):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    seconds = itertools.count()
    monkeypatch.setattr("tqdm.std.time", lambda: next(seconds))
    with progress_bar(total=100, desc="work", miniters=1) as bar:
        for _ in range(100):
            bar.update()
    assert stream.getvalue().count("work") in drawings
