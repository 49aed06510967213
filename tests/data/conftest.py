import pytest

from tfnli.cli.flagfiles import as_flag
from tfnli.data import ReadOptions, read_pairs
from tfnli.errors import spelling_options


@pytest.fixture(autouse=True)
def options_as_flags():
    with spelling_options(as_flag):
        yield


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, byte for byte."""

    def save(content, name="pairs.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def triples():
    """Read a source as (premise, hypothesis, label)."""

    def triples(source, **options):
        pairs = read_pairs(source, ReadOptions(**options))
        return [(pair.premise, pair.hypothesis, pair.label) for pair in pairs]

    return triples
