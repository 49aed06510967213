"""Let Ctrl-C and SIGTERM wait until the run is saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield a list that receives the first signal; it is raised again on leaving.

    A second signal acts at once.
    """
    received: list[int] = []
    # Only the main thread may handle signals.
    numbers = [signal.SIGINT, signal.SIGTERM] * (
        threading.current_thread() is threading.main_thread()
    )
    previous = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def remember(number: int, _: object) -> None:
        received.append(number)
        restore()

    for number, handler in previous.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, remember)
    try:
        yield received
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
