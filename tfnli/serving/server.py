"""A local stand-in for TF Serving: its REST API as an ASGI application."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tfnli.serving.limits import Limits
from tfnli.serving.names import INPUT_NAMES, MODEL_NAME
from tfnli.serving.protocol import (
    PredictRequest,
    RequestError,
    parse_path,
    parse_predict,
    predict_reply,
)
from tfnli.serving.session import SavedModelSession
from tfnli.serving.watcher import LoadedVersion, VersionWatcher
from tfnli.text.batching import batches_by_length

_logger = logging.getLogger(__name__)

_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
_OP_STATUSES = {tf.errors.INVALID_ARGUMENT: 400, tf.errors.RESOURCE_EXHAUSTED: 429}
# Each batch already uses every core. A second keeps them busy during the first one's serial ops.
_CONCURRENT_BATCHES = 2
_PAIRS_PER_SLICE = 32
_PAGE_PATHS = ("/", "/explain")

# From the served version, a premise and a hypothesis (both empty at first) to HTML.
Page = Callable[[SavedModelSession, str, str], str]


def create_app(watcher: VersionWatcher, limits: Limits, page: Page | None = None) -> Starlette:
    """The application that answers for whichever version `watcher` holds, with `page` at /."""
    # One route, since TF Serving tells its paths apart by rules that a router does not have.
    api = _Api(watcher, limits, page)
    return Starlette(routes=[Route("/{path:path}", api.answer, methods=_METHODS)])


class _Api:
    def __init__(self, watcher: VersionWatcher, limits: Limits, page: Page | None) -> None:
        self._page = page
        self._watcher = watcher
        self._limits = limits
        self._workers = ThreadPoolExecutor(_CONCURRENT_BATCHES, thread_name_prefix="model")
        self._pending = 0

    async def answer(self, request: Request) -> Response:
        try:
            if self._page and request.method == "GET" and request.scope["path"] in _PAGE_PATHS:
                return await self._show(self._page, request)
            status, reply = 200, await self._dispatch(request)
        except RequestError as error:
            status, reply = error.status, {"error": str(error)}
        except ClientDisconnect:
            status, reply = 400, {"error": "The client left."}
        except Exception:
            _logger.exception("a request failed")
            status, reply = 500, {"error": "Internal error. The server's log has the cause."}
        # Not JSONResponse: it refuses the NaN and the stray surrogates that `dumps` can write.
        return Response(json.dumps(reply), status, media_type="application/json")

    async def _show(self, page: Page, request: Request) -> Response:
        version = self._watcher.current
        # A browser sends a form's line breaks as CR LF.
        texts = [request.query_params.get(name, "").replace("\r\n", "\n") for name in INPUT_NAMES]
        with self._place_in_queue():
            drawing = self._workers.submit(lambda: page(version.session, texts[0], texts[1]))
            return HTMLResponse(await asyncio.wrap_future(drawing))

    async def _dispatch(self, request: Request) -> dict[str, Any]:
        action, number = parse_path(request.method, request.scope["path"])
        if not action:
            return self._status(number)
        version = self._watcher.current
        if number not in (None, version.number):
            raise RequestError(f"Version {number} is not served; {version.number} is.", 404)
        if action == "/metadata":
            return _metadata(version)
        with self._place_in_queue():
            return await self._predict(request, version)

    @contextlib.contextmanager
    def _place_in_queue(self) -> Iterator[None]:
        if self._pending >= self._limits.pending_requests:
            raise RequestError(f"{self._pending} requests are waiting. Try again shortly.", 503)
        self._pending += 1
        try:
            yield
        finally:
            self._pending -= 1

    def _status(self, wanted: int | None) -> dict[str, Any]:
        current = self._watcher.current.number
        errors = {**self._watcher.errors, current: ""}
        entries = [
            {
                "version": str(number),
                "state": "AVAILABLE" if number == current else "END",
                "status": {"error_code": "UNKNOWN" if error else "OK", "error_message": error},
            }
            for number, error in sorted(errors.items(), reverse=True)
            if wanted in (None, number)
        ]
        if not entries:
            raise RequestError(f"Could not find version {wanted}; {current} is served.", 404)
        return {"model_version_status": entries}

    async def _predict(self, request: Request, version: LoadedVersion) -> dict[str, Any]:
        pairs = parse_predict(await _read_body(request, self._limits))
        count = len(pairs.premises)
        if count > self._limits.request_pairs:
            raise RequestError(
                f"{count:,} pairs; the limit is {self._limits.request_pairs:,} a request. "
                "Send them in several.",
                413,
            )
        texts = list(zip(pairs.premises, pairs.hypotheses, strict=True))
        outputs: dict[str, list] = {
            name: [None] * count for name in sorted(version.session.signature.outputs)
        }
        # Each slice queues afresh, so a large request takes turns with the small ones.
        for rows in batches_by_length(texts, _PAIRS_PER_SLICE):
            if await request.is_disconnected():
                raise ClientDisconnect
            answers = await asyncio.wrap_future(self._workers.submit(_run, version, pairs, rows))
            for name, values in answers.items():
                for row, value in zip(rows, values, strict=True):
                    outputs[name][row] = value
        return predict_reply(pairs, outputs)


async def _read_body(request: Request, limits: Limits) -> bytes:
    # Only the message: an exception held here would keep this frame, and the body, in a cycle.
    too_large = (
        f"The body is over the limit of {limits.request_bytes:,} bytes. Send fewer pairs at once, "
        "or start the server with a higher --max_request_bytes."
    )
    # Many clients read no reply until they have sent everything, so a moderate excess is read and
    # dropped. Hanging up on them would show as a broken connection, not as this error.
    patience = 8 * limits.request_bytes
    if int(request.headers.get("content-length", 0)) > patience:
        raise RequestError(too_large, 413)
    chunks, size = [], 0
    try:
        async with asyncio.timeout(limits.upload_seconds):
            async for chunk in request.stream():
                size += len(chunk)
                if size <= limits.request_bytes:
                    chunks.append(chunk)
                elif size > patience:
                    break
    except TimeoutError:
        message = f"The body did not arrive in {limits.upload_seconds:g} s. Check Content-Length."
        raise RequestError(message, 408) from None
    if size > limits.request_bytes:
        raise RequestError(too_large, 413)
    return b"".join(chunks)


def _run(version: LoadedVersion, pairs: PredictRequest, rows: list[int]) -> dict[str, list]:
    try:
        outputs = version.session.run(
            [pairs.premises[row] for row in rows], [pairs.hypotheses[row] for row in rows]
        )
    except tf.errors.OpError as error:
        _logger.warning("version %d failed on a batch: %s", version.number, error.message)
        status = _OP_STATUSES.get(error.error_code, 500)
        raise RequestError(f"The model failed: {error.message}", status) from None
    return {name: _json_values(array) for name, array in outputs.items()}


def _json_values(array: np.ndarray) -> list:
    if array.dtype == object:
        return np.char.decode(array.astype(bytes), "utf-8").tolist()
    if array.dtype == np.float32:
        return array.astype(str).astype(float).tolist()  # 0.1, not 0.10000000149011612
    return array.tolist()


def _metadata(version: LoadedVersion) -> dict[str, Any]:
    signatures = {
        name: MessageToDict(
            signature, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
        )
        for name, signature in sorted(version.session.signatures.items())
    }
    return {
        "model_spec": {"name": MODEL_NAME, "signature_name": "", "version": str(version.number)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }
