"""Write rows of results as JSON lines, CSV, TSV or xlsx."""

import base64
import csv
import datetime
import io
import itertools
import json
import math
import pickle
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from tfnli.data.tables import unique_names
from tfnli.errors import UserError
from tfnli.storage import staged

_SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx")
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# Valid inside a JSON string, but not UTF-8, or a line break to some readers.
_UNSAFE_IN_JSON = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_UNSAFE_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"-|[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")


def write_rows(rows: Iterable[Mapping[str, Any]], output: str | None) -> None:
    """Write to standard output (None or "-"), or to a file that appears whole or not at all.

    The output's name is checked before the first row is asked for.
    """
    if output is None or output == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # JSON is UTF-8 in every locale
        for row in rows:
            print(_to_json(row), flush=True)
        return

    path = output_path(output)
    suffix = path.suffix.lower()
    with staged(path) as staging, staging.open("wb") as file:
        if suffix == ".jsonl":
            file.writelines(f"{_to_json(row)}\n".encode() for row in rows)
            return
        # The header needs every row's keys, so the rows wait on disk until the last has come.
        with tempfile.TemporaryFile(dir=path.parent) as spool:
            flat = map(_flatten, rows)
            table = _as_grid(_fitting_xlsx(flat, output) if suffix == ".xlsx" else flat, spool)
            if suffix == ".xlsx":
                _write_xlsx(table, file)
            else:
                _write_delimited(table, file, "," if suffix == ".csv" else "\t")


def output_path(output: str) -> Path:
    """The file that `write_rows` would write, in a folder that exists."""
    path = Path(output).expanduser()
    if path.suffix.lower() not in _SUFFIXES or path.is_dir():
        raise UserError(f"cannot write {output}: name a file that ends in {', '.join(_SUFFIXES)}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _plain(value: Any) -> Any:
    """The nearest value that strict JSON can hold."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"b64": base64.b64encode(value).decode()}
    return _plain(value.tolist()) if hasattr(value, "tolist") else str(value)


def _to_json(value: Any) -> str:
    text = json.dumps(_plain(value), ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _flatten(row: Mapping[str, Any]) -> dict[str, Any]:
    cells = []
    for name, value in row.items():
        if name == "probabilities" and isinstance(value, Mapping):
            cells += [(f"probability_{label}", _cell(item)) for label, item in value.items()]
        else:
            cells.append((str(name), _cell(value)))
    names = unique_names([name for name, _ in cells])
    return {name: value for name, (_, value) in zip(names, cells, strict=True)}


def _cell(value: Any) -> Any:
    if isinstance(value, datetime.date) and getattr(value, "tzinfo", None) is None:
        return value  # spreadsheets have dates, but no time zones
    value = _plain(value)
    return _to_json(value) if isinstance(value, dict | list) else value


def _as_grid(rows: Iterable[dict[str, Any]], spool: IO[bytes]) -> Iterator[list[Any]]:
    """The header, then each row's cells under it."""
    names: dict[str, None] = {}
    count = 0
    for row in rows:
        names.update(dict.fromkeys(row))
        pickle.dump(row, spool)
        count += 1
    if "error" in names:  # last, even if the first row is the one that has it
        names["error"] = names.pop("error")
    spool.seek(0)
    if names:
        yield list(names)
    for _ in range(count):
        row = pickle.load(spool)
        yield [row.get(name) for name in names]


def _write_delimited(table: Iterable[list[Any]], file: IO[bytes], delimiter: str) -> None:
    # Without the byte-order mark, Excel reads UTF-8 as the machine's own code page.
    with io.TextIOWrapper(file, "utf-8-sig", errors="backslashreplace", newline="") as text:
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerows([_as_inert_text(cell) for cell in row] for row in table)


def _as_inert_text(cell: Any) -> Any:
    """CSV has no types: a leading apostrophe is what stops a spreadsheet from running a cell."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return f"'{cell}"
    return _plain(cell)


def _fitting_xlsx(rows: Iterable[dict[str, Any]], output: str) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        longest = max((len(_escape_xml(c)) for c in row.values() if isinstance(c, str)), default=0)
        if number >= _XLSX_ROWS or len(row) > _XLSX_COLUMNS or longest > _XLSX_CELL_CHARACTERS:
            raise UserError(
                f"row {number:,} does not fit in {output}: a sheet holds {_XLSX_ROWS:,} rows, "
                f"{_XLSX_COLUMNS:,} columns and {_XLSX_CELL_CHARACTERS:,} characters a cell. "
                "Write .csv or .jsonl instead."
            )
        yield row


def _escape_xml(text: str) -> str:
    return _UNSAFE_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _write_xlsx(table: Iterator[list[Any]], file: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    def to_cell(value: Any) -> Any:
        if isinstance(value, int) and abs(value) >= 10**15:  # Excel keeps 15 digits
            value = str(value)
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _escape_xml(value))
        cell.data_type = "s"  # never a formula
        return cell

    header = next(table, [])  # takes in every row, so whatever can fail has failed by now
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("results")
    for row in itertools.chain([header], table):
        sheet.append([to_cell(value) for value in row])
    workbook.save(file)
