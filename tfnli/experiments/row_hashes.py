"""Name a subset by short hashes of its rows, and find those rows again in the full set."""

import base64
import hashlib
import json
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfnli.data import Pair, fingerprint
from tfnli.errors import UserError
from tfnli.storage import staged

logger = logging.getLogger(__name__)

_LENGTH = 7  # 42 bits: 20,000 rows meet a stranger among 500,000 once in 400 times
_HEADER = "# sha256 of the exact pairs: "


def row_hash(pair: Pair) -> str:
    """White space does not count: the public copies of a set differ in it."""
    texts = ["".join(text.split()) for text in (pair.premise, pair.hypothesis)]
    digest = hashlib.sha256(json.dumps([*texts, pair.label]).encode()).digest()
    return base64.urlsafe_b64encode(digest)[:_LENGTH].decode()


def write_hashes(pairs: Sequence[Pair], path: Path) -> None:
    """One line for each row, in order."""
    with staged(path) as staging:
        lines = [_HEADER + fingerprint(pairs), *map(row_hash, pairs)]
        staging.write_text("\n".join(lines) + "\n", "utf-8")


def recreate(path: Path, full_set: Iterable[Pair]) -> list[Pair]:
    """The rows that `path` lists, in its order."""
    header, *hashes = path.read_text("utf-8-sig", "replace").rstrip().splitlines() or [""]
    wrong = [n for n, h in enumerate(hashes, 2) if not re.fullmatch(rf"[\w-]{{{_LENGTH}}}", h)]
    if wrong or not header.startswith(_HEADER):
        number = wrong[0] if header.startswith(_HEADER) else 1
        raise UserError(f"{path}, line {number} is not as `tfnli subset` writes it. Restore it.")
    found: dict[str, Pair | None] = dict.fromkeys(hashes)
    for pair in full_set:
        if (key := row_hash(pair)) in found:
            found[key] = found[key] or pair
    if missing := [number for number, key in enumerate(hashes, 2) if found[key] is None]:
        raise UserError(
            f"{path}, line {missing[0]}: this row is not in the data, nor are {len(missing) - 1:,} "
            f"more of the {len(hashes):,}. Give the whole split that the subset was taken from."
        )
    pairs = list(filter(None, map(found.get, hashes)))
    if _HEADER + fingerprint(pairs) != header:
        logger.warning("all rows were found, but some differ from the subset's in white space")
    return pairs
