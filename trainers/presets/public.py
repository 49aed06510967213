"""Read the public sets, and say which of their rows may tune a model."""

import gzip
import json
import zlib
from pathlib import Path

from written import Row


def read(folder: Path, name: str) -> list[Row]:
    """The rows of one of the public files."""
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def ragtruth(folder: Path, name: str, *, held_out: bool) -> list[Row]:
    """Answers from RAGTruth's training split. Those to a tenth of its documents are our dev set."""
    rows = read(folder, name)
    return [row for row in rows if (zlib.crc32(row["document"].encode()) % 10 == 0) == held_out]


def is_for_tuning(row: Row) -> bool:
    """Two fifths of a test set's documents may calibrate. The benchmarks score the others."""
    return zlib.crc32(row["document"].encode()) % 5 < 2
