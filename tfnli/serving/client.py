"""A client of TF Serving's REST API, and so of `tfnli serve`."""

import json
from collections.abc import Iterable, Iterator
from typing import Self

import urllib3

from tfnli.errors import UserError
from tfnli.prediction import Prediction
from tfnli.serving.names import INPUT_NAMES, MODEL_NAME

_BUSY_STATUSES = (429, 502, 503, 504)
_BATCH_BYTES = 1 << 20  # long pairs travel in smaller batches, well under any usual body limit


class ServingError(OSError):
    """The server gave no predictions. `status` is its HTTP status, or None if it did not answer."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Predict through a running server. Threads may share one client.

    Args:
        url: the server's address, without `/v1/models/...`.
        model_name: the name under which the server knows the model.
        version: a version to insist on, instead of the server's newest.
        batch_size: the most pairs in one request.
        timeout: seconds to wait for a connection, and then for each reply.
        retries: further tries of a request after a failed connection, a time-out or a busy server.
        backoff: seconds; the pause between tries doubles from about this, up to 10 seconds.

    Example:
        with Client("http://127.0.0.1:8501") as client:
            client.predict("A dog runs.", "An animal moves.").label  # "entailment"
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8501",
        *,
        model_name: str = MODEL_NAME,
        version: int | None = None,
        batch_size: int = 32,
        timeout: float = 60.0,
        retries: int = 3,
        backoff: float = 0.25,
    ) -> None:
        if not url.startswith(("http://", "https://")) or "/v1/models" in url:
            raise UserError(f"{url!r} is not a server's address. Write it as http://HOST:PORT.")
        if batch_size < 1 or timeout <= 0 or retries < 0 or backoff < 0:
            raise UserError(
                "batch_size and timeout must be above 0, and retries and backoff at least 0; got "
                f"{batch_size=}, {timeout=}, {retries=}, {backoff=}."
            )
        pinned = "" if version is None else f"/versions/{version}"
        self._endpoint = f"{url.rstrip('/')}/v1/models/{model_name}{pinned}:predict"
        self._batch_size = batch_size
        self._tries = retries + 1
        self._pool = urllib3.PoolManager(
            maxsize=16,
            timeout=timeout,
            retries=urllib3.Retry(
                total=retries,
                allowed_methods=["POST"],  # a prediction changes nothing, so it may be repeated
                status_forcelist=_BUSY_STATUSES,
                raise_on_status=False,
                backoff_factor=backoff,
                backoff_jitter=backoff,
                backoff_max=10,
                respect_retry_after_header=False,  # it could ask for hours
            ),
        )

    def predict(self, premise: str, hypothesis: str) -> Prediction:
        """The prediction for one pair."""
        return self.predict_many([(premise, hypothesis)])[0]

    def predict_many(self, pairs: Iterable[tuple[str, str]]) -> list[Prediction]:
        """The predictions for (premise, hypothesis) pairs, in order."""
        instances = (_instance(pair, index) for index, pair in enumerate(pairs))
        return [found for batch in self._batches(instances) for found in self._request(batch)]

    def close(self) -> None:
        """Close the connections that are kept open between requests."""
        self._pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _batches(self, instances: Iterable[bytes]) -> Iterator[list[bytes]]:
        batch: list[bytes] = []
        size = 0
        for instance in instances:
            if batch and (len(batch) == self._batch_size or size + len(instance) > _BATCH_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(instance)
            size += len(instance)
        if batch:
            yield batch

    def _request(self, instances: list[bytes]) -> list[Prediction]:
        try:
            reply = self._pool.request(
                "POST",
                self._endpoint,
                body=b'{"instances": [%b]}' % b",".join(instances),
                headers={"Content-Type": "application/json"},
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise ServingError(
                f"no answer from {self._endpoint} in {self._tries} tries: "
                f"{getattr(error, 'reason', error)}. Check that the server is running; if it is "
                "slow, raise timeout or lower batch_size."
            ) from error
        if reply.status != 200:
            message = f"{self._endpoint} answered {reply.status}: {_error_text(reply.data)}"
            raise ServingError(message, status=reply.status)
        try:
            rows = reply.json()["predictions"]
            return [_prediction(row) for _, row in zip(instances, rows, strict=True)]
        except (KeyError, TypeError, ValueError) as error:
            raise ServingError(
                f"{self._endpoint} did not answer with a prediction for each pair. "
                "Check that it serves a model written by `tfnli export`.",
                status=reply.status,
            ) from error


def _instance(pair: tuple[str, str], index: int) -> bytes:
    match pair:
        case [str(), str()]:
            text = json.dumps(dict(zip(INPUT_NAMES, pair, strict=True)), ensure_ascii=False)
            # A lone surrogate gets an answer as invalid UTF-8; as an escape it would be refused.
            return text.encode("utf-8", "surrogatepass")
    raise UserError(f"pair {index} is {pair!r:.80}. Give two strings: (premise, hypothesis).")


def _prediction(row: dict) -> Prediction:
    probabilities = zip(row["classes"], map(float, row["probabilities"]), strict=True)
    return Prediction(row["label"], dict(probabilities), row["truncated"])


def _error_text(body: bytes) -> str:
    try:
        return str(json.loads(body)["error"])
    except (KeyError, TypeError, ValueError):  # a proxy's page, perhaps
        return body[:200].decode(errors="replace")
