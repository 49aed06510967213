"""Where the sentences of a paragraph are: spaCy's sentencizer, corrected at abbreviations."""

import functools
import itertools
import re
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfnli.tasks.verify.markup import without_marks

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Token

Span = tuple[int, int]

WINDOW_WORDS = 80
_WORD = re.compile(r"\S{1,24}")  # text without spaces is cut up too
_INNER_STOP = re.compile(r"[.!?][^\w.!?]*+\w")
_LONG_RUN = re.compile(r"\S{40,}")  # spaCy's tokenizer takes quadratic time on these
_MOST_STRINGS = 200_000  # spaCy keeps every word that it sees, and a server sees ever more
_TITLES = (
    "mr|mrs|ms|dr|prof|st|mt|gen|gov|sen|rep|rev|adm|sgt|capt|lt|col|supt|insp|det|vs|v|approx"
    r"|incl|excl|e\.g|i\.e"
)
_GOES_ON = re.compile(
    rf"""(?x) (?i:\b(?:{_TITLES}))\.\ +\x00
    | (?i:\b(?:no|fig|art|sec|vol|pp?|ext|tel|max|min|jan|feb|mar|apr|aug|sept?|oct|nov|dec))
      \.\ +\x00\d
    | (?i:\b(?:etc|al|inc|corp|co|ltd|jr|sr|oz|lbs?|ft|tb?sp|hrs?|mins?|u\.\ ?[sk]|[ap]\.\ ?m))
      \.\ +\x00[a-z(]
    | \b[a-z]\.\ \x00[a-z]\. | \d\.\ \x00\d | [?!]["'”’)]+\ +\x00[a-z] | [.!?][,;:]\ *\x00
    | \.\x00(?![A-Z][a-z]) | (?:^\ *\d{{1,3}}|:\ 1)\.\ +\x00"""
)
_OFTEN_LAST = re.compile(r"[ap]\.m\.|I\.")
_TIME_GOES_ON = re.compile(r"\w+days?|[A-Z]{2,}|Eastern|Central|Pacific")

_lock = threading.Lock()


def sentence_spans(text: str) -> Iterator[Span]:
    """The sentences of a paragraph. One of over 80 words becomes windows that overlap by half."""
    for start, end in itertools.pairwise(sorted({0, *_starts(text), len(text)})):
        if not any(map(str.isalnum, text[start:end])):
            continue
        words = [word.span() for word in _WORD.finditer(text, start, end)]
        stride = WINDOW_WORDS // 2
        for first in range(0, max(len(words) - stride, 1), stride):
            window = words[first : first + WINDOW_WORDS]
            yield window[0][0], window[-1][1]


def _starts(text: str) -> Iterator[int]:
    yield from (stop.end() for stop in re.finditer("[。！？]", text))
    seen = _LONG_RUN.sub(lambda run: "x" * 9 + " " * (len(run[0]) - 12) + run[0][-3:], text)
    seen = re.sub("[\x00\ud800-\udfff]", " ", without_marks(seen))
    if not _INNER_STOP.search(seen):
        return
    with _lock:
        if len(_pipeline().vocab.strings) > _MOST_STRINGS:
            _pipeline.cache_clear()
        tokens = _pipeline()(seen)
    begun = False
    for token in tokens[1:]:
        begun = begun or bool(token.is_sent_start) or _follows_last_abbreviation(token)
        if not begun or token.is_space or token.is_punct:
            continue
        begun, start = False, token.idx
        if _GOES_ON.search(f"{seen[max(start - 16, 0) : start]}\x00{seen[start : start + 2]}"):
            continue
        # An opening quotation mark or bracket belongs to the sentence that it opens.
        opening = re.search(r"(?<=\s)[^\w\s]+$", text[max(start - 8, 0) : start])
        yield start - len(opening[0]) if opening else start


def _follows_last_abbreviation(token: "Token") -> bool:
    before = token.nbor(-1).text
    if not before.endswith(".") or not token.text[0].isupper() or token.text.endswith("."):
        return False
    return token.is_stop or bool(
        _OFTEN_LAST.fullmatch(before) and not _TIME_GOES_ON.fullmatch(token.text)
    )


@functools.cache
def _pipeline() -> "Language":
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    pipeline.max_length = 2**31  # spaCy's limit is for the memory of its parser
    return pipeline
