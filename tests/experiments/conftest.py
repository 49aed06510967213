import pytest

from tfnli.cli.main import COMMANDS


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    for command in ("experiment", "subset"):
        monkeypatch.setitem(COMMANDS, command, "")
