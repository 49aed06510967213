"""The fields of JSON records in a text, each worded with its keys.

A parser would give no offsets, and would refuse a record that a chunk cuts short or that Python
printed. So the tokens are read one by one, and whatever is there is kept.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_OPENING = re.compile(
    r"""(?:\[\s{0,80})?\{\s{0,80}(["'])[^"'\n]{1,80}\1 ?:|\A\s*+"[^"\n]{1,80}": ?[\[{"\d]"""
)
_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^\s\[\]{},:][^\[\]{},:\n]*+)(?P<key>\s*+:)?"""
    r"|(?P<open>[\[{])|(?P<close>[\]}])",
    re.DOTALL,
)
_CONSTANTS = {"true": "yes", "false": "no", "null": "unknown", "none": "unknown"}
_DEEPEST_KEYS = 4


@dataclass(frozen=True)
class Field:
    """A value under its keys, outermost first. `text[start:end]` is its own key and the value.

    Attributes:
        record: where the object that holds it opens.
        listed: whether that object is one of a list, like a row of a table.
    """

    keys: tuple[str, ...]
    value: str
    start: int
    value_start: int
    end: int
    record: int
    listed: bool


@dataclass
class _Open:
    keys: tuple[str, ...]
    start: int
    is_list: bool = False
    listed: bool = False
    key: re.Match[str] | None = field(default=None)


def find_records(text: str) -> Iterator[tuple[int, int, list[Field]]]:
    """The start, the end and the fields of each outermost record."""
    end = 0
    while found := _OPENING.search(text, end):
        fields, end = _read(text, found.start())
        yield found.start(), end, fields


def unescaped(string: str) -> str:
    """What the inside of a quoted string stands for."""
    with contextlib.suppress(ValueError):
        quoted = re.sub(r"""\\?(["'])|\\.""", _as_json_escape, string)
        return json.loads(f'"{quoted}"', strict=False)
    return string


def _as_json_escape(found: re.Match[str]) -> str:
    return {'"': '\\"', "'": "'"}.get(found[1], found[0])


def _read(text: str, start: int) -> tuple[list[Field], int]:
    fields: list[Field] = []
    stack = [_Open((), start)]
    for token in _TOKEN.finditer(text, start):
        top = stack[-1]
        if token["key"] and not top.key:
            top.key = token
            continue
        key, top.key = top.key, None
        keys = (*top.keys, _in_words(key["text"]))[-_DEEPEST_KEYS:] if key else top.keys
        if token["open"]:
            stack.append(_Open(keys, token.start(), token[0] == "[", top.is_list))
            if key and re.compile(r"\s*+[\]}]").match(text, token.end()):
                fields.append(
                    Field(keys, "none", key.start(), *token.span(), top.start, top.listed)
                )
        elif token["close"]:
            if len(stack) == 2 and text[start] in "[{":
                return fields, token.end()
            stack = stack[:-1] or stack
        else:
            raw = token["text"].rstrip()
            value = _CONSTANTS.get(raw.lower()) or unescaped(_unquoted(raw))
            record = stack[-2] if top.is_list else top
            span = (key or token).start(), token.start(), token.start() + len(raw)
            fields.append(Field(keys, value or "none", *span, record.start, record.listed))
    return fields, len(text)


def _unquoted(raw: str) -> str:
    return raw[1:].removesuffix(raw[0]) if raw[0] in "\"'" else raw


def _in_words(key: str) -> str:
    """ "outdoor_seating" and "OutdoorSeating" are both "outdoor seating"."""
    key = unescaped(_unquoted(key.strip())).replace("_", " ")
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", key)
    return key if spaced == key else spaced.lower()
