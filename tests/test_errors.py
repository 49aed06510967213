import pytest

from tests.fixtures.commands import run_command
from tfnli.cli.flagfiles import as_flag
from tfnli.errors import UserError, named, spelling_options
from tfnli.training import Optimization


@pytest.mark.parametrize(
    ("arguments", "in_python", "as_a_flag"),
    [
        (["gate"], "gate=", "--gate"),
        (["gate", False], "gate=False", "--nogate"),
        (["pooling", "max"], "pooling='max'", "--pooling=max"),
        (["labels", ["a", "b"]], "labels=['a', 'b']", "--labels=a,b"),
        (["sheet", "Q1; $x"], "sheet='Q1; $x'", "--sheet='Q1; $x'"),
        (["seed", 0], "seed=0", "--seed=0"),
    ],
)
def test_an_option_is_named_as_its_user_writes_it(arguments, in_python, as_a_flag):
    with spelling_options(as_flag):
        assert named(*arguments) == as_a_flag
    assert named(*arguments) == in_python


def test_one_fault_names_a_flag_in_a_command_and_an_argument_in_python():
    assert "--batch_size=0" in run_command("train", "--batch_size=0", status=2).err
    with pytest.raises(UserError, match=r"^batch_size=0"):
        Optimization(batch_size=0)
