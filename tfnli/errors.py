"""The one exception that means "the fix is in the user's hands", and how messages name options."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

Spelling = Callable[[str, Any], str]


class UserError(ValueError):
    """Bad input, options or files. The message names the place, the cause and the fix."""


def _as_argument(name: str, value: Any) -> str:
    return f"{name}=" if value is ... else f"{name}={value!r}"


# Not a context variable: messages are also made in the threads of tf.data and of the server.
_spellings: list[Spelling] = [_as_argument]


def named(option: str, value: Any = ...) -> str:
    """An option, with or without a value, as this program's user would write it.

    >>> named("max_length"), named("pooling", "max")
    ('max_length=', "pooling='max'")
    """
    return _spellings[-1](option, value)


@contextlib.contextmanager
def spelling_options(spelling: Spelling) -> Iterator[None]:
    """Have `named` write options another way, as the command line does."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()
