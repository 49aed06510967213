"""Where each word, dependency arc and correspondence link of a pair is drawn, in pixels.

The page of `explain` and the picture of `plot` both paint this one layout.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

SENTENCES = ("premise", "hypothesis")
Line = list[tuple[int, int]]

_LETTER = 8.5  # of the page's monospace font
_NARROWEST, _GAP, _MARGIN = 46, 14, 14
_LEVEL = 19  # between nested arcs
_BETWEEN_SENTENCES = 64


@dataclass(frozen=True)
class Word:
    """A word as the model read it.

    Attributes:
        sentence: "premise" or "hypothesis".
        word_id: equal for the words of the pair that are spelled alike.
        shared: whether the word occurs in both sentences.
        head: the position of its head among the pair's words, or None for a root.
        alpha: the gate's score for it, or None without a gate. It does not say what decided.
        importance: how far the log-odds of the predicted label fall when the word is deleted.
            Below 0, the word speaks against that label.
    """

    text: str
    sentence: str
    word_id: int
    shared: bool
    head: int | None
    relation: str
    alpha: float | None
    importance: float = 0.0


class Box(NamedTuple):
    word: Word
    x: int  # of the middle
    y: int  # of the top
    width: int
    height: int


class Arc(NamedTuple):
    line: Line
    relation: str
    x: int  # of the relation's name
    y: int


class Diagram(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    arcs: list[Arc]
    links: list[Line]


def lay_out(words: Sequence[Word], *, with_alpha: bool = False) -> Diagram:
    """The premise under its parse, then the links, then the hypothesis above its parse."""
    levels = _levels(words)
    depth = dict.fromkeys(SENTENCES, 0)
    for index, level in levels.items():
        depth[words[index].sentence] = max(depth[words[index].sentence], level)
    height = 40 if with_alpha else 26
    tops = {"premise": _MARGIN + _LEVEL * depth["premise"]}
    tops["hypothesis"] = tops["premise"] + height + _BETWEEN_SENTENCES

    boxes, lefts = [], dict.fromkeys(tops, _MARGIN)
    for word in words:
        width = max(round(_LETTER * _columns(word.text)) + 14, _NARROWEST)
        boxes.append(
            Box(word, lefts[word.sentence] + width // 2, tops[word.sentence], width, height)
        )
        lefts[word.sentence] += width + _GAP
    arcs = [
        _arc(box, boxes[box.word.head], levels[index])
        for index, box in enumerate(boxes)
        if box.word.head is not None
    ]
    bottom = tops["hypothesis"] + height + _LEVEL * depth["hypothesis"] + _MARGIN
    return Diagram(max(lefts.values()), bottom, boxes, arcs, _links(boxes))


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _levels(words: Sequence[Word]) -> dict[int, int]:
    """For each word with a head, the height of its arc: one above the shorter arcs under it."""
    spans = {n: sorted((n, word.head)) for n, word in enumerate(words) if word.head is not None}
    highest = [0] * len(words)  # over the gap after each word
    levels = {}
    for index, (left, right) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        levels[index] = 1 + max(highest[left:right], default=0)
        highest[left:right] = [levels[index]] * (right - left)
    return levels


def _arc(box: Box, head: Box, level: int) -> Arc:
    outwards = -1 if box.word.sentence == "premise" else 1
    edge = box.y if outwards < 0 else box.y + box.height
    turn = edge + outwards * _LEVEL * level
    # An arc leaves beside the middle, where the head's own arrow arrives.
    start = head.x + (7 if box.x > head.x else -7)
    tip, barbs = (box.x, edge), edge + 5 * outwards
    arrowhead = [tip, (box.x - 3, barbs), tip, (box.x + 3, barbs)]
    line = [(start, edge), (start, turn), (box.x, turn), *arrowhead]
    return Arc(line, box.word.relation, (start + box.x) // 2, turn + 3)


def _links(boxes: Sequence[Box]) -> list[Line]:
    upper, lower = ([box for box in boxes if box.word.sentence == name] for name in SENTENCES)
    return [link(a, b) for a in upper for b in lower if a.word.word_id == b.word.word_id]


def link(upper: Box, lower: Box) -> Line:
    """From a word of the premise to one of the hypothesis."""
    return [(upper.x, upper.y + upper.height), (lower.x, lower.y)]
