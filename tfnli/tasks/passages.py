"""Cut a text into sentences that are short enough to read, keeping their offsets."""

import itertools
import re

from tfnli.tasks.verify.results import Passage
from tfnli.tasks.verify.sentences import sentence_spans

__all__ = ["Passage", "split_passages"]

_BLOCK = re.compile(r"\n(?=[ \t\r]*+(?:\n|[-*•#|>] |\d{1,3}[.)] ))")


def split_passages(text: str) -> list[Passage]:
    """The sentences of `text`. One of more than 80 words becomes windows that overlap by half."""
    cuts = [0, *(found.end() for found in _BLOCK.finditer(text)), len(text)]
    return [
        Passage(text[left + start : left + end], left + start, left + end)
        for left, right in itertools.pairwise(cuts)
        for start, end in sentence_spans(text[left:right])
    ]
