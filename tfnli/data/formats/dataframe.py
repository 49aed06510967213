"""pandas DataFrames, which `objects` reads along with Python's other rows."""

import functools

from tfnli.data.formats.objects import read_objects
from tfnli.data.options import ReadOptions

read_dataframe = functools.partial(read_objects, options=ReadOptions(), labelled=True)
