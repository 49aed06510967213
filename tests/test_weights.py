import numpy as np
import pytest

from tfnli.errors import UserError
from tfnli.weights import read_arrays, write_arrays

ARRAYS = {"count": np.array(3), "empty": np.zeros((0, 2)), "kernel": np.ones((2, 3), "float16").T}


def test_arrays_and_metadata_come_back_as_they_were(tmp_path):
    write_arrays(tmp_path / "file", ARRAYS, {"note": "x"})
    arrays, metadata = read_arrays(tmp_path / "file")
    np.testing.assert_equal(arrays, ARRAYS)
    assert metadata == {"note": "x"}


def test_one_changed_bit_is_noticed(tmp_path):
    path = tmp_path / "file"
    write_arrays(path, ARRAYS)
    contents = path.read_bytes()
    path.write_bytes(contents[:-1] + bytes([contents[-1] ^ 1]))
    with pytest.raises(UserError, match=r"file is missing or damaged \(kernel does not match"):
        read_arrays(path)
