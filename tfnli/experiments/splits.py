"""Set a dev split aside from a training set."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from tfnli.data import Pair, write_rows
from tfnli.errors import UserError
from tfnli.training.spool import Spool


def write_pairs(pairs: Iterable[Pair], path: Path) -> None:
    """Write the sentences and the label, and no other field."""
    rows = ({"premise": p.premise, "hypothesis": p.hypothesis, "label": p.label} for p in pairs)
    write_rows(rows, str(path))


def carve(pairs: Iterable[Pair], dev_share: float, train_file: Path, dev_file: Path) -> None:
    """Divide by a hash of the premise, so that no premise is on both sides, whatever the seed."""

    def in_dev(pair: Pair) -> bool:
        digest = hashlib.sha256(json.dumps(pair.premise).encode()).digest()
        return int.from_bytes(digest[:4]) < dev_share * 2**32

    with contextlib.closing(Spool(pairs)) as spool:
        if len({in_dev(pair) for pair in spool}) < 2:
            raise UserError(
                f"a dev_share of {dev_share} leaves no pair for training or none for dev, of "
                f"{len(spool)}. Change it, or give a dev set."
            )
        write_pairs((pair for pair in spool if not in_dev(pair)), train_file)
        write_pairs(filter(in_dev, spool), dev_file)
