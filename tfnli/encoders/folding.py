"""Work out once what depends on the weights alone, in a model that will not be trained again."""

import contextlib
import contextvars
from collections.abc import Iterator

_fixed = contextvars.ContextVar("fixed", default=False)


@contextlib.contextmanager
def fixed_weights() -> Iterator[None]:
    """Promise that the functions traced inside are not called once the weights have changed.

    They keep what they can of the present weights' results as constants.
    """
    token = _fixed.set(True)
    try:
        yield
    finally:
        _fixed.reset(token)


def weights_are_fixed() -> bool:
    """Whether `fixed_weights` holds here."""
    return _fixed.get()
