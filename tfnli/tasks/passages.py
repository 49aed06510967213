"""Cut a text into sentences that are short enough to read, keeping their offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_WINDOW_WORDS = 80
_TITLES = (
    "mr|mrs|ms|dr|prof|st|mt|gen|gov|sen|rep|rev|adm|sgt|capt|lt|col|supt|insp|det|vs|e\\.g|i\\.e"
)
_SHORT_FORMS = "inc|corp|co|ltd|jr|sr|etc|approx|fig|jan|feb|mar|apr|aug|sept?|oct|nov|dec"
_BREAK = re.compile(
    r"""(?<![.!?…])(?P<stop>[.!?…]++)["'”’)\]]*+(?:\[\d+\])*+(?=\s)"""
    r"|[。！？]"
    # A single line break may only be wrapping. It ends a sentence before a blank line or an item.
    r"|\n(?=[ \t\r]*+(?:\n|[-*•#|>] |\d{1,3}[.)] ))"
)
_NEVER_ENDS = re.compile(rf"(?:\b(?i:{_TITLES})|(?<![\w.'’])[A-HJ-Z]|(?:\A|\n) *\d{{1,3}})\Z")
_MAY_END = re.compile(rf"(?:\b(?i:{_SHORT_FORMS})|\bNo|(?<![\w'’])[A-HJ-Za-z])\Z")
_OPENS = re.compile(r"(?:The|A|An|He|She|It|They|We|I|This|That|There|But|In|On|His|Her|Its)\b")
_WORD = re.compile(r"\S{1,24}")  # text without spaces is cut up too


@dataclass(frozen=True)
class Passage:
    """A stretch of a text: `text` is `whole[start:end]`."""

    text: str
    start: int
    end: int


def split_passages(text: str) -> list[Passage]:
    """The sentences of `text`. One of more than 80 words becomes windows that overlap by half."""
    passages = []
    for start, end in _sentences(text):
        words = [word.span() for word in _WORD.finditer(text, start, end)]
        if not any(map(str.isalnum, text[start:end])):
            continue
        stride = _WINDOW_WORDS // 2
        for first in range(0, max(len(words) - stride, 1), stride):
            window = words[first : first + _WINDOW_WORDS]
            left, right = window[0][0], window[-1][1]
            passages.append(Passage(text[left:right], left, right))
    return passages


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for found in _BREAK.finditer(text):
        if not found["stop"] or _ends_sentence(text, found):
            yield start, found.end()
            start = found.end()
    yield start, len(text)


def _ends_sentence(text: str, found: re.Match[str]) -> bool:
    before = text[max(found.start() - 12, 0) : found.start()]
    following = text[found.end() : found.end() + 12].lstrip()
    if found[0] != ".":  # as in: "Why?" she asked.
        return not following[:1].islower() or found[0] in ("?", "!")
    if _NEVER_ENDS.search(before):
        return False
    if following[:1].isdigit() and before[-1:].isdigit():  # tokenised text writes 2.5 as "2. 5"
        return False
    return not _MAY_END.search(before) or bool(_OPENS.match(following))
