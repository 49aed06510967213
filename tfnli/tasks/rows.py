"""Add predictions to a stream of a user's rows."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tqdm import tqdm

from tfnli.data import BadRow, Pair
from tfnli.tasks.predictor import Predictor

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1024  # enough to sort into even batches
_RESULT_FIELDS = ("prediction", "probabilities", "truncated")


def predict_rows(nli: Predictor, rows: Iterable[Pair | BadRow]) -> Iterator[dict[str, Any]]:
    """Each row's own fields, then its result. A row that cannot be scored gets an `error`."""
    remaining = iter(rows)
    truncated = unscored = 0
    with tqdm(unit=" pairs", delay=5, leave=False) as bar:
        while chunk := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
            predictions = iter(nli.predict_many(row for row in chunk if isinstance(row, Pair)))
            for row in chunk:
                result: dict[str, Any] = dict.fromkeys(_RESULT_FIELDS)
                if isinstance(row, BadRow):
                    result["error"] = f"{row.place}: {row.reason}"
                    unscored += 1
                else:
                    answer = next(predictions)
                    result["prediction"] = answer.label
                    result["probabilities"] = answer.probabilities
                    result["truncated"] = answer.truncated
                    truncated += answer.truncated
                yield _beside(row.fields, result)
            bar.update(len(chunk))
    if truncated:
        logger.warning("%d pairs were too long and were shortened; see `truncated`", truncated)
    if unscored:
        logger.warning("%d rows could not be scored; each keeps its place, with `error`", unscored)


def _beside(fields: Mapping[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    """A user's column that has a result's name is kept as `input_NAME`."""
    row: dict[str, Any] = {}
    for name, value in fields.items():
        key = name
        while key in result or key in row or (key != name and key in fields):
            key = f"input_{key}"
        row[key] = value
    return row | result
