"""What one cell holds: a text, a document's chunks, or whether a claim is supported."""

import ast
import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from tfnli.data.columns import list_names, simplify
from tfnli.data.label_schemes import LabelScheme, spell
from tfnli.data.labels import canonical_label
from tfnli.data.tables import is_blank
from tfnli.errors import UserError, named

_LIST_OF_TEXTS = re.compile(r"""\[\s*(["'{].*["'}]\s*)?\]""", re.DOTALL)
_CHUNK_KEYS = ("text", "page_content", "content")
_YES = "true t 1 yes y supported supports support consistent faithful entailment"
_NO = (
    "false f 0 no n unsupported notsupported partiallysupported refuted refutes notenoughinfo "
    "contradicted inconsistent unfaithful neutral contradiction nonentailment"
)
_SUPPORTED = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def read_text(value: Any, role: str, column: str, *, verbatim: bool = False) -> str:
    """A cell as text. `verbatim` lets any string pass, even a blank one."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    if isinstance(value, str):
        # Excel's way to write a carriage return, which pandas and other converters leave in.
        value = value.replace("_x000D_", "\r").replace("_x000d_", "\r")
        if verbatim:
            return value
    if is_blank(value):
        raise UserError(f"the {role} (column {column!r}) is empty. Fill it in or remove the row.")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str):
        raise UserError(
            f"the {role} (column {column!r}) is a {type(value).__name__}, not text. Store it as "
            f"text, or set {named(f'{role}_column')} to another column."
        )
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise UserError(
            f"the {role} has a broken character after {value[: error.start][-20:]!r}. Correct it, "
            f"or name the file's encoding, as in {named('encoding', 'cp1252')}."
        ) from None
    return value


def read_document(value: Any, column: str, *, verbatim: bool = False) -> str | tuple[str, ...]:
    """A cell as one text, or as chunks. A blank chunk stays, so that the rest keep their index."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str) and not verbatim and _LIST_OF_TEXTS.fullmatch(value):
        value = _parse_list(value)
    if isinstance(value, Mapping) and value:  # a record, such as a product's details
        value = json.dumps(dict(value), ensure_ascii=False, default=str)
    if not isinstance(value, list | tuple):
        return read_text(value, "document", column, verbatim=verbatim)
    chunks = []
    for index, chunk in enumerate(map(_chunk_text, value)):
        try:
            blank = isinstance(chunk, str) and is_blank(chunk)
            chunks.append(read_text(chunk, "document", column, verbatim=verbatim or blank))
        except UserError as error:
            raise UserError(f"in chunk {index}, {error}") from None
    if not verbatim and all(map(is_blank, chunks)):
        return read_text(None, "document", column)
    return tuple(chunks)


def _chunk_text(chunk: Any) -> Any:
    """Retrievers save a chunk as an object, with its text beside a score or a source."""
    keys = _CHUNK_KEYS if isinstance(chunk, Mapping) else ()
    return next((chunk[key] for key in keys if key in chunk), chunk)


def _parse_list(text: str) -> Any:
    """A table's cell has no lists: we write one as JSON, and pandas writes it as Python."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            # NumPy prints no commas, and Python would join its strings into one.
            chunks = parse(re.sub(r"""(?<=['"])\n (?=['"])""", ", ", text))
            if isinstance(chunks, list) and all(isinstance(_chunk_text(c), str) for c in chunks):
                return chunks
    return text


def read_supported(value: Any) -> bool | None:
    """Whether a cell says yes or no, in any usual way. None if it says nothing."""
    if LabelScheme.is_missing(value):
        return None
    text = spell(value)
    word = text if text[0] in "-." else simplify(canonical_label(text))
    if word not in _SUPPORTED or isinstance(value, list | dict) or re.search(r"\d\W\d", text):
        raise UserError(
            f"{list_names([text])} does not say whether the claim is supported. Write true or "
            f"false, or set {named('supported_column')} to another column."
        )
    return _SUPPORTED[word]
