import json

import pytest
import urllib3

from benchmarks.load_test import Call, find_fault
from tests.serving.toy_model import toy_answer

RIGHT = toy_answer("ab", "c")


def fault(row, status=200):
    reply = urllib3.HTTPResponse(json.dumps({"predictions": [row]}).encode(), status=status)
    return find_fault(Call(b"", rows=(0,)), reply, [RIGHT])


def test_the_right_answer_passes_only_with_the_right_status():
    assert not fault(RIGHT)
    assert "503" in fault(RIGHT, 503)


@pytest.mark.parametrize(
    "change",
    [
        {"label": "neutral"},
        {"truncated": True},
        {"probabilities": RIGHT["probabilities"][::-1]},
        {"probabilities": [float("nan")] * 3},
    ],
)
def test_a_wrong_answer_is_caught(change):
    assert "but alone" in fault(RIGHT | change)
