"""From a table's records to rows: which columns are read, and what their cells mean."""

import functools
from collections import deque
from collections.abc import Iterator
from typing import Any

from tfnli.data.cells import read_document, read_supported, read_text
from tfnli.data.columns import Columns, choose_columns, find_column, list_names
from tfnli.data.label_schemes import LabelScheme
from tfnli.data.limits import take
from tfnli.data.options import ReadOptions
from tfnli.data.pairs import BadRow, Pair, TextRow
from tfnli.data.tables import Record, Table, is_blank
from tfnli.errors import UserError, named

_ROWS_TO_FIND_COLUMNS = 1_000
_ROWS_TO_SETTLE_LABELS = 10_000


class RowReader:
    """Reads a table's records as the kind of rows that `options` are for.

    Attributes:
        names: The fields of the first usable row.
        columns: Which of them are read.
    """

    def __init__(
        self, table: Table, options: ReadOptions, *, labelled: bool, verbatim: bool = False
    ) -> None:
        """`verbatim` lets any string pass as a text, even a blank one."""
        self._table = table
        self._options = options
        self._labelled = labelled
        self._verbatim = verbatim
        self._ahead: deque[Record] = deque()
        # JSON rows need not share their keys, so each set of keys gets its own choice.
        self._choose = functools.lru_cache(256)(
            functools.partial(choose_columns, options=options, labelled=labelled)
        )
        self.names, self.columns = self._find_columns()
        self._labels = LabelScheme(table, self.names, self.columns, options)
        self._settled = False

    def good_rows(self) -> Iterator[TextRow]:
        """Every row, or a UserError."""
        for row in self.rows():
            if isinstance(row, BadRow):
                raise UserError(f"{row.place}: {row.reason}")
            yield row

    def rows(self) -> Iterator[TextRow | BadRow]:
        """Every row, or the reason why it is none."""
        while record := self._ahead.popleft() if self._ahead else next(self._table.records, None):
            try:
                columns = self._columns_of(record)
                texts, question = self._texts(record.fields, columns)
            except UserError as error:
                yield BadRow(record.fields, record.place, str(error))
                continue
            yield self._with_label(record, columns, texts, question)

    def _columns_of(self, record: Record) -> Columns:
        if record.problem:
            raise UserError(record.problem)
        columns = self._choose(tuple(record.fields))
        usual = self.columns.texts
        # A JSON row without its `document` must not fall back on, say, its `source`.
        if self._options.kind != "pairs" and columns.texts != usual and not self._verbatim:
            lacking = any(find_column(name, record.fields) is None for name in usual)
            return self.columns if lacking else columns
        return columns

    def _texts(self, fields: dict[str, Any], columns: Columns) -> tuple[tuple, str | None]:
        texts = tuple(
            read_document(fields.get(name), name, verbatim=self._verbatim)
            if role == "document"
            else read_text(fields.get(name), role, name, verbatim=self._verbatim)
            for role, name in zip(self._options.roles, columns.texts, strict=True)
        )
        if columns.question is None or is_blank(fields.get(columns.question)):
            return texts, None
        return texts, read_text(fields[columns.question], "question", columns.question)

    def _with_label(
        self, record: Record, columns: Columns, texts: tuple, question: str | None
    ) -> TextRow:
        fields, place, claims = record.fields, record.place, self._options.kind == "claims"
        label = supported = None
        if isinstance(record.ready, TextRow):
            return record.ready
        if isinstance(record.ready, Pair):
            fields, label = dict(record.ready.fields), record.ready.label
            supported = read_supported(label) if claims and self._labelled else None
        elif columns.label is not None:
            value = fields.get(columns.label)
            self._settled = self._settled or claims or self._settle(value, columns.label)
            try:
                supported = read_supported(value) if claims else None
                label = None if claims else self._labels.read(value)
            except UserError as error:
                raise UserError(f"{place}: {error}") from None
        return TextRow(texts, fields, place, question, label, supported)

    def _settle(self, value: Any, column: str) -> bool:
        """Look ahead until it is clear what the labels mean. False while there are none."""
        if self._labels.is_missing(value):
            return False
        self._labels.notice(value)
        ahead = self._look_ahead(_ROWS_TO_SETTLE_LABELS)
        while self._labels.in_doubt and (record := next(ahead, None)):
            if not record.problem:
                self._labels.notice(record.fields.get(column))
        return True

    def _look_ahead(self, most: int) -> Iterator[Record]:
        yield from list(self._ahead)
        for record in take(self._table.records, most):
            self._ahead.append(record)
            yield record

    def _find_columns(self) -> tuple[list[str], Columns]:
        """The names of the first usable row, and the choice among them."""
        table, options = self._table, self._options
        wanted = {"question": options.question_column} if options.kind == "claims" else {}
        if self._labelled:
            wanted[options.label_role] = options.named_label
        complaint = None
        for record in self._look_ahead(_ROWS_TO_FIND_COLUMNS):
            try:
                columns = self._choose(tuple(record.fields))
            except UserError as error:
                reason = error if table.header_place else record.problem or error
                complaint = complaint or f"{table.header_place or record.place}: {reason}"
                continue
            absent = [r for r, n in wanted.items() if n and find_column(n, record.fields) is None]
            if not absent:
                return list(record.fields), columns
            complaint = complaint or (
                f"{table.name}: no column {wanted[absent[0]]!r} among {list_names(record.fields)}."
                f"\nSet {named(f'{absent[0]}_column')} to one of them."
            )
        if not complaint and "header" in table.facts:
            complaint = (
                f"{table.header_place}: no rows of data below this header. "
                f"If it is itself data, add {named('header', False)}."
            )
        raise UserError(complaint or f"{table.name} has no rows of data.")
