import pytest

from tests.serving.toy_model import save_toy_model


@pytest.fixture(scope="session")
def toy_version(tmp_path_factory):
    """Version 1 of an export directory. Tests that change it work on a copy."""
    return save_toy_model(tmp_path_factory.mktemp("toy") / "1")


@pytest.fixture(scope="session")
def sharper_version(tmp_path_factory):
    """The toy model with `scale=2`, so that an answer shows which version gave it."""
    return save_toy_model(tmp_path_factory.mktemp("sharper") / "1", scale=2.0)
