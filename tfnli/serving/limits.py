"""What bounds the local server's memory, whatever it is sent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Past these a request gets 413 (bytes, pairs), 503 (pending) or 408 (upload time)."""

    request_bytes: int = 8 << 20
    request_pairs: int = 10_000
    pending_requests: int = 128
    upload_seconds: float = 60.0
