"""Which sentences of a document speak of the same things as a claim, judged by their words."""

import functools
import heapq
import math
import re
from collections import defaultdict
from collections.abc import Sequence

_WORD = re.compile(r"\b[a-z]{1,2}\d+\b|[^\W\d_]+|\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")
_LETTER_AS_NAME = re.compile(r"(?<=[a-z] )[A-HJ-Z]\b")
_HYPHENATED = re.compile(r"\b([a-z]{1,3})-([a-z]{2,})")  # "Wi-Fi" meets "wifi"
_STEM_LETTERS = 5  # "investigate" meets "investigation"
_REFERS_BACK = re.compile(
    r"(?i)\W*(?:\w+\W+){0,3}?(?:he|she|it|they|his|her|its|their|him|them)\b"
    r"|\W*(?:this|that|these|those|both|such)\b"
)
_NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
ninety"""
NUMBERS = dict(zip(_NUMBER_WORDS.split(), [*range(20), *range(20, 100, 10)], strict=True))
# spaCy's list has these, but they carry facts.
_NOT_STOP_WORDS = """hundred first third last top bottom front back full empty call move show name
part side amount used"""
_CANDIDATES = 40
_REPEATED = 0.3  # what a term is still worth once some evidence holds it


def words(text: str) -> list[str]:
    """Words and numbers, in lower case. The letter of "Plan A" is "a0", and so no article."""
    return _WORD.findall(_LETTER_AS_NAME.sub(r"\g<0>0", text).casefold())


def terms(text: str) -> frozenset[str]:
    """The stems of the content words, and the numbers in digits."""
    joined = map("".join, _HYPHENATED.findall(text.casefold()))
    return frozenset(filter(None, map(stem, [*words(text), *joined])))


def refers_back(text: str) -> bool:
    """Whether a sentence opens with a pronoun, and so leans on the one before."""
    return bool(_REFERS_BACK.match(text))


@functools.lru_cache(2**16)
def stem(word: str) -> str:
    """A lower-case word's term, or nothing for a stop word."""
    from lemminflect import getAllLemmas

    if word[0].isdigit():
        return re.sub(r",|\.0+$|^0+(?=\d)", "", word)
    if word in NUMBERS:
        return str(NUMBERS[word])
    if len(word) == 1 or word in _stop_words():
        return ""
    lemmas = [lemma for group in getAllLemmas(word).values() for lemma in group]
    return min(lemmas or [word.removesuffix("s")], key=lambda x: (len(x), x))[:_STEM_LETTERS]


@functools.cache
def _stop_words() -> set[str]:
    from spacy.lang.en.stop_words import STOP_WORDS

    contracted = "ll re ve don didn doesn isn wasn aren weren hasn haven hadn couldn wouldn yes"
    return (STOP_WORDS - set(_NOT_STOP_WORDS.split())) | set(contracted.split())


def _runs(text: str) -> list[tuple[str, ...]]:
    found = words(text)
    return list(zip(found, found[1:], found[2:], strict=False))


class Index:
    """A document's sentences by their terms. Rare terms count for more."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self.terms = [terms(sentence) for sentence in sentences]
        self._sentences = sentences
        self._runs = {run for sentence in sentences for run in _runs(sentence)}
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, own in enumerate(self.terms):
            for term in own:
                self._holders[term].append(index)

    def weights(self, claim: frozenset[str]) -> dict[str, float]:
        """The inverse document frequency of each of the claim's terms that the document has."""
        known = sorted(claim & self._holders.keys())
        return {term: math.log(1 + len(self.terms) / len(self._holders[term])) for term in known}

    def ranked(self, claim: frozenset[str], most: int) -> list[int]:
        """The sentences that share most with the claim, best first."""
        merits = self._merits(self.weights(claim))
        return heapq.nlargest(
            most, range(len(self.terms)), key=lambda n: (merits[n], -len(self.terms[n]))
        )

    def varied(self, weights: dict[str, float], wording: str) -> list[int]:
        """The best few sentences, in an order in which each adds most to those before it."""
        merits, runs = self._merits(weights), set(_runs(wording))
        left = set(heapq.nlargest(_CANDIDATES, merits, key=merits.__getitem__))
        left |= {max(self._holders[term], key=merits.__getitem__) for term in weights}
        # Among sentences with the same terms, the one with the claim's own phrases comes first.
        scales = {
            n: (1 + len(runs.intersection(_runs(self._sentences[n]))) / (len(runs) + 1) / 2)
            / (1 + len(self.terms[n]) / 100)
            for n in left
        }
        weights = dict(weights)
        order: list[int] = []

        def merit(n: int) -> tuple[float, int]:
            return scales[n] * math.fsum(weights[t] for t in weights.keys() & self.terms[n]), -n

        while left and len(order) < _CANDIDATES:
            order.append(max(left, key=merit))
            left.remove(order[-1])
            for term in weights.keys() & self.terms[order[-1]]:
                weights[term] *= _REPEATED
        return order

    def cover(self, claim: frozenset[str], most: int) -> list[int]:
        """Sentences that hold the claim's terms together: each adds most of what is missing."""
        chosen: list[int] = []
        while len(chosen) < most and self.weights(claim):
            chosen += self.ranked(claim, 1)
            claim -= self.terms[chosen[-1]]
        return chosen

    def refers_back(self, index: int) -> bool:
        """Whether a sentence opens with a pronoun, and so leans on the one before."""
        return index > 0 and refers_back(self._sentences[index])

    def unseen(self, claim: frozenset[str]) -> int:
        """How many of the claim's terms occur nowhere in the document."""
        return len(claim - self._holders.keys())

    def reworded_share(self, claim: str) -> float:
        """The share of the claim's runs of three words that no sentence has."""
        runs = _runs(claim)
        return sum(run not in self._runs for run in runs) / max(len(runs), 1)

    def relatedness(self, claim: frozenset[str], index: int) -> float:
        """From 0 to 1: the share of the shorter one's terms that claim and sentence both have."""
        own = self.terms[index]
        shared = len(claim & own)
        if self.refers_back(index) and (claim - own) & self.terms[index - 1]:
            shared += 1  # the pronoun stands for something in the sentence before
        # One word in common says little, however short the sentence.
        return min(shared / max(min(len(claim), max(len(own), 3)), 1), 1.0)

    def _merits(self, weights: dict[str, float]) -> dict[int, float]:
        merits: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for index in self._holders[term]:
                merits[index] += weight
        return merits
