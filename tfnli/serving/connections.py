"""Close connections whose clients stall. uvicorn would wait for their headers for ever."""

import asyncio
import functools
from typing import Any

import uvicorn
from starlette.applications import Starlette
from uvicorn.protocols.http.h11_impl import H11Protocol

from tfnli.serving.limits import Limits


def server_config(app: Starlette, limits: Limits, **options: Any) -> uvicorn.Config:
    """uvicorn's settings for `app`, with the limits on connections. `options` are uvicorn's."""
    connection: Any = functools.partial(_Connection, limits=limits)
    return uvicorn.Config(
        app, http=connection, lifespan="off", ws="none", timeout_graceful_shutdown=30, **options
    )


class _Connection(H11Protocol):
    """A clock starts whenever it is the client's turn: to send headers, or to read a reply."""

    def __init__(self, *, limits: Limits, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._limits = limits
        self._clock = self.loop.call_later(limits.stall_seconds, self._time_up)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self._limits.connections:
            waited_for = [c for c in self.connections if isinstance(c, _Connection) and c._owes()]
            min(waited_for, key=lambda connection: connection._clock.when())._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._clock.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._restart_clock()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._restart_clock()
        super().pause_writing()

    def _restart_clock(self) -> None:
        self._clock.cancel()
        self._clock = self.loop.call_later(self._limits.stall_seconds, self._time_up)

    def _clients_turn(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.flow.write_paused

    def _owes(self) -> bool:
        return self._clients_turn() or self.cycle.more_body

    def _time_up(self) -> None:
        # Otherwise a request is under way. The application times its body, and can answer 408.
        if self._clients_turn():
            self._drop()

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the client to read what is buffered
