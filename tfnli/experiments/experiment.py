"""A grid together with its folders: each cell's settings, and its result if it has one."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfnli.errors import UserError
from tfnli.experiments.cells import Cell
from tfnli.experiments.grid import Grid
from tfnli.formats import check_format
from tfnli.storage import read_json
from tfnli.training import TrainingConfig

DATA_DIR = "{data}"  # in a grid's paths and flags


@dataclass(frozen=True)
class Experiment:
    """`configure` turns the flags of `tfnli train` into its config. `overrides` are such flags."""

    grid: Grid
    configure: Callable[[Sequence[str]], TrainingConfig]
    output_dir: Path
    results_dir: Path
    data_dir: str | None = None
    overrides: Sequence[str] = ()

    def flags(self, cell: Cell, candidate: Sequence[str] = ()) -> list[str]:
        """A run's flags, apart from its data and its folder. Later ones override earlier ones."""
        system = self.grid.systems[cell.system]
        shared = [*self.grid.flags, *self.grid.data[cell.data].flags]
        own = [*system.flags, *candidate, *self.overrides, f"--seed={cell.seed}"]
        return [f"--flagfile={system.flagfile}", *shared, *own]

    def locate(self, text: str) -> str:
        """Put the folder of data sets into a path or a flag."""
        if DATA_DIR in text and not self.data_dir:
            raise UserError(f"the grid reads {text}. Name that folder with --data_dir.")
        return text.replace(DATA_DIR, str(Path(self.data_dir or "").expanduser()))

    def settings(self, cell: Cell) -> dict[str, Any]:
        """All that decides a cell's result, with no path of this machine and no default value."""
        data = self.grid.data[cell.data]
        places = [f"--train_data={data.train}", f"--eval_data={data.dev or 'carved'}"]
        try:
            config = self.configure([*self.flags(cell), *places, "--output_dir=-"])
        except UserError as error:
            raise UserError(f"in the flags of the cell {cell}: {error}") from None
        settings = dict(_changed(config)) | {"pairs": data.pairs, "dev_share": data.dev_share}
        del settings["output_dir"]
        return json.loads(json.dumps(settings | {"candidates": self.grid.candidates}))

    def result_file(self, cell: Cell) -> Path:
        """Where the result of `cell` lies once it is finished."""
        return self.results_dir / f"{cell}.json"

    def result(self, cell: Cell) -> dict[str, Any] | None:
        """The stored result. One from other settings is refused, so that no table mixes them."""
        path = self.result_file(cell)
        if not path.exists():
            return None
        result = read_json(path)
        check_format(result, path)
        if not {"settings", "pairs", "hardware", "tests"} <= set(result):
            raise UserError(f"{path} is not a cell's result. Restore it, or delete it.")
        sources = self.grid.data[cell.data].tests
        tested = {name: test["source"] for name, test in result["tests"].items() if name in sources}
        before = result["settings"] | tested
        now = self.settings(cell) | {name: sources[name] for name in tested}
        for name in before | now:
            if before.get(name) != now.get(name):
                raise UserError(
                    f"{path} was made with {name}={before.get(name, 'the default')}, and the grid "
                    f"now has {now.get(name, 'the default')}. Give the --override that it had, or "
                    "name another --output_dir and --results_dir."
                )
        return result


def _changed(options: Any) -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        if dataclasses.is_dataclass(value):
            yield from _changed(value)
        elif value != field.default:
            yield field.name, value
