"""What bounds the local server's memory and patience, whatever it is sent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """The limits of `tfnli serve`.

    Attributes:
        request_bytes, request_pairs, reply_values: past these, a request gets 413.
        pending_requests: those that have arrived whole and wait for the model; past it, 503.
        upload_seconds: for a whole body; past it, 408.
        stall_seconds: for a request's headers, between parts of its body, and to read a reply.
        connections: past it, the one that has kept the server waiting longest is closed.
        large_bodies: all bodies together may fill this many times `request_bytes`; past it, 503.
        small_body_bytes: a body of up to this size is accepted even then.
    """

    request_bytes: int = 8 << 20
    request_pairs: int = 10_000
    pending_requests: int = 128
    upload_seconds: float = 60.0
    reply_values: int = 4_000_000
    stall_seconds: float = 10.0
    connections: int = 512
    large_bodies: int = 64
    small_body_bytes: int = 1 << 19
