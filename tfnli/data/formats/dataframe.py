"""pandas DataFrames."""

import sys
from collections.abc import Iterator
from typing import Any

from tfnli.data.tables import Record, Table, unique_names
from tfnli.errors import UserError


def read_dataframe(frame: Any) -> Table:
    """Read every row of a DataFrame, empty ones too, so that results line up with its index."""
    pandas = sys.modules.get("pandas")  # whoever holds a DataFrame has imported it
    if pandas is None or not isinstance(frame, pandas.DataFrame):
        raise UserError(
            f"cannot read pairs from a {type(frame).__name__}. Give a path, '-', "
            "'tfds:NAME:SPLIT' or a pandas DataFrame."
        )

    def records() -> Iterator[Record]:
        names = unique_names([str(name) for name in frame.columns])
        for index, *row in frame.itertuples(name=None):
            cells = [None if cell is pandas.NA or cell is pandas.NaT else cell for cell in row]
            yield Record(dict(zip(names, cells, strict=True)), f"DataFrame, index {index}")

    return Table("DataFrame", records(), {"format": "DataFrame"}, header_place="DataFrame")
