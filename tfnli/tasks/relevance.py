"""Which sentences of a document speak of the same things as a claim, judged by their words."""

import functools
import heapq
import math
import re
from collections import Counter
from collections.abc import Sequence

_WORD = re.compile(r"[^\W\d_]+|\d+")
_STEM_LETTERS = 5  # "investigate" meets "investigation"
_REFERS_BACK = re.compile(r"(?i)\W*(?:\w+\W+){0,3}?(?:he|she|it|they|his|her|its|their|this)\b")
# spaCy's list has these, but they carry facts.
_NOT_STOP_WORDS = """one two three four five six eight nine ten eleven twelve fifteen twenty forty
fifty sixty hundred first third last top bottom front back full empty call move show name"""


def terms(text: str) -> frozenset[str]:
    """The stems of the content words."""
    return frozenset(filter(None, map(_stem, _WORD.findall(text.casefold()))))


def _runs(text: str) -> list[tuple[str, ...]]:
    words = _WORD.findall(text.casefold())
    return list(zip(words, words[1:], words[2:], strict=False))


@functools.lru_cache(2**16)
def _stem(word: str) -> str:
    from lemminflect import getAllLemmas

    if word.isdigit():
        return word
    if len(word) == 1 or word in _stop_words():
        return ""
    lemmas = [lemma for group in getAllLemmas(word).values() for lemma in group]
    return min(lemmas or [word.removesuffix("s")], key=lambda x: (len(x), x))[:_STEM_LETTERS]


@functools.cache
def _stop_words() -> set[str]:
    from spacy.lang.en.stop_words import STOP_WORDS

    contracted = "ll re ve don didn doesn isn wasn aren weren hasn haven hadn couldn wouldn"
    return (STOP_WORDS - set(_NOT_STOP_WORDS.split())) | set(contracted.split())


class Index:
    """A document's sentences by their terms. Each query takes time linear in their number."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self._terms = [terms(sentence) for sentence in sentences]
        self._refers_back = [bool(_REFERS_BACK.match(sentence)) for sentence in sentences]
        self._runs = {run for sentence in sentences for run in _runs(sentence)}
        counts = Counter(term for own in self._terms for term in own)
        self._weights = {term: math.log(1 + len(sentences) / n) for term, n in counts.items()}

    def ranked(self, claim: frozenset[str], most: int) -> list[int]:
        """The sentences that share most with the claim, best first. Rare terms count for more."""

        def merit(index: int) -> tuple[float, int]:
            shared = claim & self._terms[index]
            return math.fsum(self._weights[term] for term in shared), -len(self._terms[index])

        return heapq.nlargest(most, range(len(self._terms)), key=merit)

    def cover(self, claim: frozenset[str], most: int) -> list[int]:
        """Sentences that hold the claim's terms together: each adds most of what is missing."""
        chosen: list[int] = []
        while len(chosen) < most:
            best = self.ranked(claim, 1)
            if not best or not claim & self._terms[best[0]]:
                break
            chosen += best
            claim -= self._terms[best[0]]
        return chosen

    def refers_back(self, index: int) -> bool:
        """Whether a sentence opens with a pronoun, and so leans on the one before."""
        return index > 0 and self._refers_back[index]

    def unseen(self, claim: frozenset[str]) -> int:
        """How many of the claim's terms occur nowhere in the document."""
        return sum(term not in self._weights for term in claim)

    def reworded_share(self, claim: str) -> float:
        """The share of the claim's runs of three words that no sentence has."""
        runs = _runs(claim)
        return sum(run not in self._runs for run in runs) / max(len(runs), 1)

    def relatedness(self, claim: frozenset[str], index: int) -> float:
        """From 0 to 1: the share of the shorter one's terms that claim and sentence both have."""
        own = self._terms[index]
        shared = len(claim & own)
        if self.refers_back(index) and (claim - own) & self._terms[index - 1]:
            shared += 1  # the pronoun stands for something in the sentence before
        # One word in common says little, however short the sentence.
        return min(shared / max(min(len(claim), max(len(own), 3)), 1), 1.0)
