"""Stream a source's rows: sentence pairs, texts, or documents with claims."""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

from tfnli.data.columns import list_names, simplify
from tfnli.data.formats.objects import RowError, read_objects
from tfnli.data.options import KINDS, ReadOptions
from tfnli.data.pairs import BadRow, Pair, TextRow
from tfnli.data.reader import RowReader
from tfnli.data.sources import Source, open_table
from tfnli.errors import UserError, named

logger = logging.getLogger(__name__)

_DEFAULTS = ReadOptions()


def read_pairs(source: Source, options: ReadOptions = _DEFAULTS) -> Iterator[Pair]:
    """Stream the pairs of a path, "-", "tfds:NAME:SPLIT", "sample:NAME" or a DataFrame.

    Raises:
        UserError: At the first row that cannot be understood, with its place and the fix.
    """
    with open_table(source, options) as table:
        yield from map(_as_pair, RowReader(table, options, labelled=True).good_rows())


def read_rows_to_predict(
    source: Source, options: ReadOptions = _DEFAULTS
) -> Iterator[Pair | BadRow]:
    """Stream one item for each row, in order, without looking at labels."""
    for row in read_texts(source, options):
        yield row if isinstance(row, BadRow) else _as_pair(row)


def read_texts(source: Source, options: ReadOptions) -> Iterator[TextRow | BadRow]:
    """Stream one item for each row, in order. `ClaimOptions` or `TextOptions` say what it holds."""
    with open_table(source, options, labelled=False) as table:
        yield from RowReader(table, options, labelled=False).rows()


def read_labelled(
    source: Source, options: ReadOptions = _DEFAULTS, *, limit: int | None = None
) -> list[Pair]:
    """The first `limit` pairs that have a label. Rows without one are counted in the log."""
    return list(stream_labelled(source, options, limit=limit))


def stream_labelled(
    source: Source, options: ReadOptions = _DEFAULTS, *, limit: int | None = None
) -> Iterator[Pair]:
    """`read_labelled`, a pair at a time."""
    return map(_as_pair, _labelled(source, options.of_kind("pairs"), limit))


def stream_labelled_texts(
    source: Source, options: ReadOptions = _DEFAULTS, *, limit: int | None = None
) -> Iterator[TextRow]:
    """The first `limit` rows of a text that have a `label`, which stays as it is written."""
    return _labelled(source, options.of_kind("texts"), limit)


def stream_labelled_claims(
    source: Source, options: ReadOptions = _DEFAULTS, *, limit: int | None = None
) -> Iterator[TextRow]:
    """The first `limit` rows of a document and a claim that say whether it is `supported`."""
    return _labelled(source, options.of_kind("claims"), limit)


def rows_of(
    rows: Any,
    roles: Sequence[str] = ReadOptions.roles,
    *,
    labelled: bool = False,
    options: ReadOptions = _DEFAULTS,
) -> Iterator[TextRow]:
    """Stream one row for each that a program hands over. Any string passes, even a blank one.

    Args:
        rows: A DataFrame or Series, a dict of columns, an array, or any iterable of mappings,
            tuples, `Pair`s or strings.
        roles: ("premise", "hypothesis"), ("document", "claim") or ("text",).
        labelled: Also read each row's `label`, or a claim's `supported`. It ends a tuple.

    Raises:
        RowError: At the first row that cannot be understood, with its index.

    >>> [row.texts for row in rows_of({"premise": ["a", "c"], "hypothesis": ["b", "d"]})]
    [('a', 'b'), ('c', 'd')]
    """
    kind = next(name for name, holder in KINDS.items() if holder.roles == tuple(roles))
    options = options.of_kind(kind)
    table = read_objects(rows, options, labelled=labelled)
    try:
        if first := list(itertools.islice(table.records, 1)):
            table = dataclasses.replace(table, records=itertools.chain(first, table.records))
            yield from RowReader(table, options, labelled=labelled, verbatim=True).good_rows()
    except UserError as error:
        raise RowError(str(error)) from None


def pairs_of(rows: Any, options: ReadOptions = _DEFAULTS) -> Iterator[Pair]:
    """`rows_of` as pairs, each with its label if it has one."""
    return map(_as_pair, rows_of(rows, labelled=True, options=options))


def row_kind(source: Source, options: ReadOptions = _DEFAULTS) -> str:
    """Whether a labelled source holds "pairs", "texts" or "claims". "pairs" if it is none of them.

    A pipe is kept for the reader that opens it next. A generator is not: make it a list first.
    """
    if isinstance(source, Iterator):
        raise RowError("telling the kind of these rows would use them up. Give them as a list.")
    for kind in KINDS:
        if any(options.of_kind(kind).named_columns):
            return kind
    if options.supported_column or options.question_column:
        return "claims"
    found = set()
    for kind in KINDS if options.header else ():
        try:
            with _quietly(), open_table(source, options.of_kind(kind), keep=True) as table:
                reader = RowReader(table, options.of_kind(kind), labelled=True)
        except UserError:
            continue
        found.add(kind)
        if kind == "pairs" and (
            reader.columns.label or "supported" not in map(simplify, reader.names)
        ):
            return kind
        # A review's `text`, `summary` and `label` are no claim.
        if kind == "claims" and {"claim", "supported"} & set(map(simplify, reader.names)):
            return kind
    return "texts" if "texts" in found and "pairs" not in found else "pairs"


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """What there is to say about a file is said once, when it is read."""
    package = logging.getLogger("tfnli.data")
    level = package.level
    package.setLevel(logging.ERROR)
    try:
        yield
    finally:
        package.setLevel(level)


def _as_pair(row: TextRow) -> Pair:
    return Pair(row.texts[0], row.texts[1], row.label, row.fields, row.place)


def _labelled(source: Source, options: ReadOptions, limit: int | None) -> Iterator[TextRow]:
    unit = options.kind
    if limit is not None and limit < 1:
        raise UserError(f"the limit on the number of {unit} must be at least 1, not {limit}.")
    kept = dropped = 0
    with open_table(source, options) as table:
        reader = RowReader(table, options, labelled=True)
        for row in reader.good_rows():
            if row.label is None and row.supported is None:
                dropped += 1
                continue
            yield row
            kept += 1
            if kept == limit:
                break
    command = {"pairs": "predict", "texts": "classify", "claims": "verify"}[unit]
    if not kept and reader.columns.label is None:
        role = options.label_role
        raise UserError(
            f"{table.name} has no labels: no {role} column among {list_names(reader.names)}.\n"
            f"Name it with {named(f'{role}_column')}, or use `tfnli {command}` on unlabelled "
            f"{unit}."
        )
    if not kept:
        raise UserError(
            f"{table.name} has no labels: {reader.columns.label!r} is empty, - or -1 in all "
            f"{dropped:,} rows, as in many test splits.\nUse a split with labels, or "
            f"`tfnli {command}`."
        )
    if dropped:
        rows = "row" if dropped == 1 else "rows"
        logger.warning(
            f"{table.name}: dropped {dropped:,} unlabelled {rows}, kept {kept:,} {unit}."
        )
