"""Parquet files, with the label names that Hugging Face `datasets` stores in them."""

import json
from collections.abc import Iterator
from typing import IO, Any

from tfnli.data.tables import Record, Table, is_blank, unique_names
from tfnli.errors import UserError


def read_parquet(stream: IO[bytes], name: str) -> Table:
    """Read a Parquet file, a batch of rows at a time."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(stream)
    except (pyarrow.ArrowException, OSError) as error:
        raise _damaged(name, error) from None

    def records() -> Iterator[Record]:
        names = unique_names(file.schema_arrow.names)
        batches = file.iter_batches(batch_size=1024, use_threads=False)
        rows = (
            row
            for batch in batches
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        )
        try:
            for number, row in enumerate(rows, 1):
                if len(row) == 1 or not all(map(is_blank, row)):
                    yield Record(dict(zip(names, row, strict=True)), f"{name}, row {number}")
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise _damaged(name, error) from None

    class_names = _class_names(file.schema_arrow.metadata or {})
    return Table(name, records(), {"format": "Parquet"}, class_names, header_place=name)


def _damaged(name: str, error: Exception) -> UserError:
    return UserError(f"{name} cannot be read as Parquet ({error}). Copy or download it again.")


def _class_names(metadata: dict[bytes, Any]) -> dict[str, list[str]]:
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
    except (KeyError, TypeError, ValueError):
        return {}
    return {
        column: feature["names"]
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
