"""Bounds far above real use, so that a wrong or damaged file is refused quickly."""

MAX_ROW_CHARACTERS = 20_000_000
MAX_JSON_DEPTH = 100
MAX_WORKBOOK_BYTES = 2**30  # unpacked
MAX_ROWS_ABOVE_HEADER = 100

ROW_TOO_LONG = f"the row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters."
