"""From a source's records to sentence pairs, or to other texts."""

import functools
import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from tfnli.data.columns import Columns, choose_columns, choose_text_columns, find_column, list_names
from tfnli.data.label_schemes import LabelScheme
from tfnli.data.options import ReadOptions
from tfnli.data.pairs import BadRow, Pair, TextRow
from tfnli.data.sources import Source, open_table
from tfnli.data.tables import Record, Table, is_blank
from tfnli.errors import UserError

logger = logging.getLogger(__name__)

_DEFAULTS = ReadOptions()
_ROWS_TO_FIND_COLUMNS = 1_000
_ROWS_TO_SETTLE_LABELS = 10_000

_Choice = TypeVar("_Choice")


def read_pairs(source: Source, options: ReadOptions = _DEFAULTS) -> Iterator[Pair]:
    """Stream the pairs of a path, "-", "tfds:NAME:SPLIT", "sample:NAME" or a DataFrame.

    Raises:
        UserError: At the first row that cannot be understood, with its place and the fix.
    """
    with open_table(source, options) as table:
        yield from PairReader(table, options).pairs()


def read_rows_to_predict(
    source: Source, options: ReadOptions = _DEFAULTS
) -> Iterator[Pair | BadRow]:
    """Stream one item for each row, in order, without looking at labels."""
    with open_table(source, options) as table:
        yield from PairReader(table, options, labelled=False).rows()


def read_texts(source: Source, options: ReadOptions) -> Iterator[TextRow | BadRow]:
    """Stream one item for each row, in order. `ClaimOptions` or `TextOptions` say what it holds."""
    with open_table(source, options) as table:
        records = _Records(table, functools.partial(choose_text_columns, options=options))
        _, usual = records.find_columns()
        for record in records:
            try:
                names = records.columns_of(record)
                # A JSON row without its `document` must not fall back on, say, its `source`.
                if any(find_column(name, record.fields) is None for name in usual):
                    names = usual
                roles = zip(options.roles, names, strict=True)
                texts = tuple(_text(record.fields.get(name), role, name) for role, name in roles)
            except UserError as error:
                yield BadRow(record.fields, record.place, str(error))
            else:
                yield TextRow(texts, record.fields, record.place)


def read_labelled(
    source: Source, options: ReadOptions = _DEFAULTS, *, limit: int | None = None
) -> list[Pair]:
    """The first `limit` pairs that have a label. Rows without one are counted in the log."""
    return list(stream_labelled(source, options, limit=limit))


def stream_labelled(
    source: Source, options: ReadOptions = _DEFAULTS, *, limit: int | None = None
) -> Iterator[Pair]:
    """`read_labelled`, a pair at a time."""
    if limit is not None and limit < 1:
        raise UserError(f"the limit on the number of pairs must be at least 1, not {limit}.")
    kept = dropped = 0
    with open_table(source, options) as table:
        reader = PairReader(table, options)
        for pair in reader.pairs():
            if pair.label is None:
                dropped += 1
                continue
            yield pair
            kept += 1
            if kept == limit:
                break
    if not kept and reader.columns.label is None:
        raise UserError(
            f"{table.name} has no labels: no label column among {list_names(reader.names)}.\n"
            "Name it with --label_column, or use `tfnli predict` on unlabelled pairs."
        )
    if not kept:
        raise UserError(
            f"{table.name} has no labels: {reader.columns.label!r} is empty, - or -1 in all "
            f"{dropped:,} rows, as in many test splits.\nUse a split with labels, or "
            "`tfnli predict`."
        )
    if dropped:
        rows = "row" if dropped == 1 else "rows"
        logger.warning(f"{table.name}: dropped {dropped:,} unlabelled {rows}, kept {kept:,} pairs.")


class _Records(Generic[_Choice]):
    """A table's records, with a way to look ahead, and the columns to read in each."""

    def __init__(self, table: Table, choose: Callable[[tuple[str, ...]], _Choice]) -> None:
        self._table = table
        self._ahead: deque[Record] = deque()
        # JSON rows need not share their keys, so each set of keys gets its own choice.
        self._choose = functools.lru_cache(256)(choose)

    def __iter__(self) -> Iterator[Record]:
        while record := self._ahead.popleft() if self._ahead else next(self._table.records, None):
            yield record

    def columns_of(self, record: Record) -> _Choice:
        if record.problem:
            raise UserError(record.problem)
        return self._choose(tuple(record.fields))

    def look_ahead(self, most: int) -> Iterator[Record]:
        yield from list(self._ahead)
        for record in itertools.islice(self._table.records, most):
            self._ahead.append(record)
            yield record

    def find_columns(self, label_column: str | None = None) -> tuple[list[str], _Choice]:
        """The names of the first usable row, and the choice among them."""
        complaint = None
        for record in self.look_ahead(_ROWS_TO_FIND_COLUMNS):
            try:
                columns = self._choose(tuple(record.fields))
            except UserError as error:
                place = self._table.header_place or record.place
                reason = error if self._table.header_place else record.problem or error
                complaint = complaint or f"{place}: {reason}"
                continue
            if not label_column or find_column(label_column, record.fields) is not None:
                return list(record.fields), columns
            complaint = complaint or (
                f"{self._table.name}: no column {label_column!r} among "
                f"{list_names(record.fields)}.\nSet --label_column to one of them."
            )
        if not complaint and "header" in self._table.facts:
            complaint = (
                f"{self._table.header_place}: no rows of data below this header. "
                "If it is itself data, add --noheader."
            )
        raise UserError(complaint or f"{self._table.name} has no rows of data.")


class PairReader:
    """Reads a table's records as pairs, and shows what it decided.

    Attributes:
        names: The fields of the first usable row.
        columns: Which of them are read.
        labels: What the label values mean.
    """

    def __init__(self, table: Table, options: ReadOptions, *, labelled: bool = True) -> None:
        choose = functools.partial(choose_columns, options=options, labelled=labelled)
        self._records: _Records[Columns] = _Records(table, choose)
        label_column = options.label_column if labelled else None
        self.names, self.columns = self._records.find_columns(label_column)
        self.labels = LabelScheme(table, self.names, self.columns, options.label_names)

    def pairs(self) -> Iterator[Pair]:
        """Every row as a pair, or a UserError."""
        for row in self.rows():
            if isinstance(row, BadRow):
                raise UserError(f"{row.place}: {row.reason}")
            yield row

    def rows(self) -> Iterator[Pair | BadRow]:
        """Every row as a pair, or as the reason why it is none."""
        settled = False
        for record in self._records:
            try:
                columns = self._records.columns_of(record)
                premise = _text(record.fields.get(columns.premise), "premise", columns.premise)
                hypothesis = _text(
                    record.fields.get(columns.hypothesis), "hypothesis", columns.hypothesis
                )
            except UserError as error:
                yield BadRow(record.fields, record.place, str(error))
                continue
            label = None
            if columns.label is not None:
                value = record.fields.get(columns.label)
                settled = settled or self._settle_labels(value, columns.label)
                try:
                    label = self.labels.read(value)
                except UserError as error:
                    raise UserError(f"{record.place}: {error}") from None
            yield Pair(premise, hypothesis, label, record.fields, record.place)

    def _settle_labels(self, value: Any, column: str) -> bool:
        """Look ahead until it is clear what the labels mean. False while there are none."""
        if self.labels.is_missing(value):
            return False
        self.labels.notice(value)
        ahead = self._records.look_ahead(_ROWS_TO_SETTLE_LABELS)
        while self.labels.in_doubt and (record := next(ahead, None)):
            if not record.problem:
                self.labels.notice(record.fields.get(column))
        return True


def _text(value: Any, role: str, column: str) -> str:
    if is_blank(value):
        raise UserError(f"the {role} (column {column!r}) is empty. Fill it in or remove the row.")
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str):
        raise UserError(
            f"the {role} (column {column!r}) is a {type(value).__name__}, not text. Store it as "
            f"text, or set --{role}_column to another column."
        )
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise UserError(
            f"the {role} has a broken character after {value[: error.start][-20:]!r}. Correct it, "
            "or name the file's encoding, as in --encoding=cp1252."
        ) from None
    return value
