"""`tfnli inspect`: show how a data file is understood."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from absl import flags as absl_flags

from tfnli.cli.data_flags import define_data_flags, read_options
from tfnli.cli.flagfiles import require
from tfnli.data import ReadOptions, TextRow, row_kind, write_rows
from tfnli.data.columns import list_names
from tfnli.data.label_schemes import spell
from tfnli.data.reader import RowReader
from tfnli.data.sources import open_table
from tfnli.data.tables import Table

_ROWS_READ = 1_000
_ROWS_SHOWN = 3
_LABELS_SHOWN = 20


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "data", None, "a file, - for stdin, tfds:NAME:SPLIT or sample:train", flag_values=flags
    )
    absl_flags.DEFINE_bool(
        "json", False, "print every row as a line of JSON, not a summary", flag_values=flags
    )
    define_data_flags(flags, any_kind=True)


def run(flags: absl_flags.FlagValues) -> None:
    require(flags, "data")
    options = read_options(flags)
    options = options.of_kind(row_kind(flags.data, options))
    with open_table(flags.data, options) as table:
        reader = RowReader(table, options, labelled=True)
        if flags.json:
            write_rows((_understood(row, options) for row in reader.good_rows()), None)
        else:
            print("\n".join(_summarise(table, reader, options)))


def _understood(row: TextRow, options: ReadOptions) -> dict[str, Any]:
    texts = dict(zip(options.roles, row.texts, strict=True))
    if options.kind == "claims":
        return texts | {"question": row.question, "supported": row.supported}
    return texts | {"label": row.label}


def _summarise(table: Table, reader: RowReader, options: ReadOptions) -> Iterator[str]:
    rows = list(itertools.islice(reader.good_rows(), _ROWS_READ + 1))
    count = f"{len(rows):,}"
    if len(rows) > _ROWS_READ:
        rows.pop()
        count = f"more than {_ROWS_READ:,}; only those were read (--json reads all)"

    facts = {"source": table.name, "format": table.facts["format"], **table.facts}
    facts[options.kind] = count
    texts, question, label = reader.columns
    used = dict(zip(options.roles, texts, strict=True)) | (
        {"question": question} if question else {}
    )
    for role, name in (*used.items(), (options.label_role, label)):
        facts[role] = f"column {name!r}" if name else f"none (name a column with --{role}_column)"
    if others := [name for name in reader.names if name not in (*texts, question, label)]:
        facts["others"] = list_names(others)
    yield from (f"{key:<12}{value}" for key, value in facts.items())

    if label:
        counts = Counter((spell(row.fields.get(label)), _label(row)) for row in rows)
        yield "\nLabels, as written and as read"
        for (written, read), number in counts.most_common(_LABELS_SHOWN):
            yield f"  {number:>5,}  {list_names([written])} -> {read}"
        if len(counts) > _LABELS_SHOWN:
            yield f"  and {len(counts) - _LABELS_SHOWN:,} more"

    for row in rows[:_ROWS_SHOWN]:
        yield f"\n{row.place}"
        understood = _understood(row, options)
        yield from (f"  {role:<12}{_shorten(understood[role])}" for role in used)
        yield f"  {options.label_role:<12}{_label(row)}"


def _label(row: TextRow) -> str:
    return row.label or ("no label" if row.supported is None else spell(row.supported))


def _shorten(text: str | tuple[str, ...] | None) -> str:
    if isinstance(text, tuple):
        return f"{len(text):,} chunks, the first {_shorten(text[0])}"
    if text and len(text) > 200:
        return f"{text[:200]!r}... ({len(text):,} characters)"
    return repr(text or "")
