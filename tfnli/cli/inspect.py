"""`tfnli inspect`: show how a data file is understood."""

import itertools
from collections import Counter
from collections.abc import Iterator

from absl import flags as absl_flags

from tfnli.cli.data_flags import define_data_flags, read_options
from tfnli.cli.flagfiles import require
from tfnli.data import ReadOptions, read_pairs, write_rows
from tfnli.data.columns import list_names
from tfnli.data.label_schemes import spell
from tfnli.data.reading import PairReader
from tfnli.data.sources import open_table

_ROWS_READ = 1_000
_ROWS_SHOWN = 3
_LABELS_SHOWN = 20


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "data", None, "a file, - for stdin, tfds:NAME:SPLIT or sample:train", flag_values=flags
    )
    absl_flags.DEFINE_bool(
        "json", False, "print every pair as a line of JSON, not a summary", flag_values=flags
    )
    define_data_flags(flags)


def run(flags: absl_flags.FlagValues) -> None:
    require(flags, "data")
    options = read_options(flags)
    if flags.json:
        rows = (
            {"premise": pair.premise, "hypothesis": pair.hypothesis, "label": pair.label}
            for pair in read_pairs(flags.data, options)
        )
        write_rows(rows, None)
    else:
        print("\n".join(_summarise(flags.data, options)))


def _summarise(source: str, options: ReadOptions) -> Iterator[str]:
    with open_table(source, options) as table:
        reader = PairReader(table, options)
        pairs = list(itertools.islice(reader.pairs(), _ROWS_READ + 1))
    count = f"{len(pairs):,}"
    if len(pairs) > _ROWS_READ:
        pairs.pop()
        count = f"more than {_ROWS_READ:,}; only those were read (--json reads all)"

    columns = reader.columns
    facts = {"source": table.name, "format": table.facts["format"], **table.facts, "pairs": count}
    for role, name in columns._asdict().items():
        facts[role] = f"column {name!r}" if name else "none (name a column with --label_column)"
    if others := [name for name in reader.names if name not in columns]:
        facts["others"] = list_names(others)
    yield from (f"{key:<12}{value}" for key, value in facts.items())

    if columns.label:
        counts = Counter((spell(pair.fields.get(columns.label)), pair.label) for pair in pairs)
        yield "\nLabels, as written and as read"
        for (written, label), number in counts.most_common(_LABELS_SHOWN):
            yield f"  {number:>5,}  {list_names([written])} -> {label or 'no label'}"
        if len(counts) > _LABELS_SHOWN:
            yield f"  and {len(counts) - _LABELS_SHOWN:,} more"

    for pair in pairs[:_ROWS_SHOWN]:
        yield f"\n{pair.place}"
        yield f"  premise     {_shorten(pair.premise)}"
        yield f"  hypothesis  {_shorten(pair.hypothesis)}"
        yield f"  label       {pair.label or 'no label'}"


def _shorten(text: str) -> str:
    return repr(text) if len(text) <= 200 else f"{text[:200]!r}... ({len(text):,} characters)"
