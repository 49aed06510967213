"""What the model reads for a claim: a few of the sources' statements, however many they have."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tfnli.tasks.verify.claims import Claim
from tfnli.tasks.verify.relevance import Index, refers_back, stem, terms, words
from tfnli.tasks.verify.results import Passage
from tfnli.tasks.verify.sources import Statement, as_prefix, read_statements, with_stop

# Measure a change to these with benchmarks/verification.py, and choose on its tuning part.
_WIDE_WORDS = 160
_CLOSE_WORDS, _CLOSE_STATEMENTS = 70, 3
_MOST_TERMS_OF_ONE_FACT = 10
_HINT = 0.3  # the weight of a term of the question, against one of the claim
_RELATED = 0.4  # below this, a model's "contradiction" mostly means "about something else"
_MOST_RIVALS = 2
_LETTERS_A_WORD = 8  # for text with few spaces

_CORRECTS = re.compile(
    r"(?i)\b(?:correct(?:ion|ed)|errat(?:um|a)|update[d:]|edit:|amend\w+|revised|actually|in fact"
    r"|no longer|now|changed|instead|mistake\w*|error|wrong\w*|incorrect\w*|supersede\w+"
    r"|I meant|postponed|rescheduled|moved to|(?:raised|reduced|extended|increased|cut) to|as of"
    r"|effective)(?!\w)"
)
_SAYS_IT_CORRECTS = re.compile(r"(?i)\W*(?:correction|errat|sorry|I meant|actually)")
_ABOUT_SEVERAL = re.compile(r"(?i)\b(?:than|and|or|both|all|same|but|while|\w{3,}est|most)\b|[,;] ")
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot)\b|n['’]t\b")
_CONTRASTS = frozenset(words("not before after under over above below with without up down other"))


@dataclass(frozen=True)
class Reading:
    """A premise, and the passages of it to show."""

    premise: str
    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class Readings:
    """What the model reads for one claim.

    Attributes:
        close: the few statements that hold the claim's words between them.
        wide: those, with the next best and their neighbours.
        rivals: statements that may correct the best one, each to be read alone.
        related: whether the sources speak of the claim's subject at all.
        reworded: the share of the claim's runs of three words that the sources lack.
        new_number: whether the claim has a number that the sources lack.
    """

    close: Reading
    wide: Reading
    rivals: tuple[Reading, ...]
    related: bool
    reworded: float
    new_number: bool


class Sources:
    """The chunks of one document, read once for any number of claims."""

    def __init__(self, chunks: Sequence[str]) -> None:
        everything = [each for n, text in enumerate(chunks) for each in read_statements(text, n)]
        self._order = {statement: n for n, statement in enumerate(everything)}
        # A heading is found through what it governs, and a question through its reply.
        governing = {h for each in everything for h in each.headings if h.kind == "heading"}
        governing |= {x for each in everything for x in each.leans_on if x.text.endswith("?")}
        distinct: dict[str, Statement] = {}  # a repeated statement is read once
        for each in everything:
            if each not in governing:
                distinct.setdefault(_searchable(each), each)
        self._statements = list(distinct.values())
        self.index = Index(list(distinct))

    def readings(self, claim: Claim) -> Readings | None:
        """None if the document has no words."""
        if not self._statements:
            return None
        own, wanted = terms(claim.own), terms(claim.hypothesis)
        order = self.index.varied(self._weights(wanted, claim.hints), claim.hypothesis) or [0]
        rivals = self._rivals(claim, order)
        order = [n for n in order if n not in rivals]
        cover = self._adding(order, wanted)
        # A claim about one thing is not pieced together from statements about two of its kind.
        several = _ABOUT_SEVERAL.search(claim.own) or len(own) > _MOST_TERMS_OF_ONE_FACT
        parts = [n for n in cover if several or n == cover[0] or not self._parallel(cover[0], n)]
        # Fields and items are short, and one sentence of an answer often sums up many.
        counts = itertools.accumulate(
            self._statements[n].kind in ("sentence", "step") for n in parts
        )
        few = (n for n, count in zip(parts, counts, strict=True) if count <= _CLOSE_STATEMENTS)
        close = self._within(few, _CLOSE_WORDS)
        near = (n + step for step in (1, -1, 2, -2) for n in order[:3])
        rest = itertools.chain(cover, order, near, range(min(len(self._statements), _WIDE_WORDS)))
        wide = self._within((n for n in rest if n not in rivals), _WIDE_WORDS)
        shown = [n for n in cover if n in wide] if self.index.weights(wanted) else wide
        return Readings(
            self._reading(close, close),
            self._reading(wide, shown),
            tuple(self._reading([n], [n]) for n in rivals),
            any(self.index.relatedness(x, n) >= _RELATED for n in order for x in (own, wanted)),
            self.index.reworded_share(claim.own),
            self.index.unseen(frozenset(term for term in own if term[0].isdigit())) > 0,
        )

    def _weights(self, wanted: frozenset[str], hints: str) -> dict[str, float]:
        """However long the question is, all its terms count for less than one of the claim's."""
        weights, hinted = self.index.weights(wanted), self.index.weights(terms(hints) - wanted)
        scale = min(_HINT, 0.9 * max(weights.values(), default=1) / (sum(hinted.values()) or 1))
        return {term: scale * weight for term, weight in hinted.items()} | weights

    def _adding(self, order: Sequence[int], wanted: frozenset[str]) -> list[int]:
        """The best statement, and each later one that holds a term which is still missing."""
        chosen = [order[0]]
        for n in order[1:]:
            wanted -= self.index.terms[chosen[-1]]
            if wanted & self.index.terms[n]:
                chosen.append(n)
        return chosen

    def _parallel(self, first: int, second: int) -> bool:
        """Whether two statements have the same form, with other names or values in it."""
        one, other = self._statements[first], self._statements[second]
        if (
            one in other.leans_on
            or other in one.leans_on
            or set(one.leans_on) & set(other.leans_on)
        ):
            return False
        if one.kind == other.kind == "item":
            return one.headings != other.headings
        forms = [{t for t in terms(x.in_full) if not t[0].isdigit()} for x in (one, other)]
        return len(forms[0] & forms[1]) * 2 >= max(min(map(len, forms)), 3)

    def _within(self, wanted: Iterable[int], room: float) -> list[int]:
        """Those that fit in so many words, with their headings and antecedents. The first does."""
        chosen: list[int] = []
        read: set[Statement] = set()
        for n in wanted:
            if 0 <= n < len(self._statements) and n not in chosen:
                new = {*self._statements[n].leans_on, self._statements[n]} - read
                blocks = {(each.passage.chunk, each.block) for each in read}
                cost = sum(
                    _size(x.text if (x.passage.chunk, x.block) in blocks else x.in_full)
                    for x in new
                )
                if cost <= room or not chosen:
                    chosen, read, room = [*chosen, n], read | new, room - cost
        return chosen

    def _rivals(self, claim: Claim, order: Sequence[int]) -> list[int]:
        """Statements that may take back the best one, if that says what the claim says."""
        wanted, best = terms(claim.hypothesis), self._statements[order[0]]
        missing = wanted - self.index.terms[order[0]]
        if len(missing) * 4 > len(wanted) or any(term[0].isdigit() for term in missing):
            return []
        order = [n for n in order if n == order[0] or not missing & self.index.terms[n]]

        def least(n: int) -> float:
            """The terms that a correction repeats. It needs few to be understood, if it says so."""
            if _SAYS_IT_CORRECTS.match(self._statements[n].in_full):
                return 1 if n == order[0] + 1 else min(2, len(wanted) / 2)
            return len(wanted) / 2

        corrections = [
            n
            for n in order[1:]
            if _CORRECTS.search(self._statements[n].in_full)
            and len(wanted & self.index.terms[n]) >= least(n)
            and not _is_sibling(best, self._statements[n])
        ]
        if _CORRECTS.search(best.in_full):  # the claim is itself the correction
            return [n for n in corrections if n > order[0]][:_MOST_RIVALS]
        variants = [n for n in order[1:] if _differs_in_one_fact(best, self._statements[n])]
        return list(dict.fromkeys(corrections + variants))[:_MOST_RIVALS]

    def _reading(self, read: Sequence[int], shown: Sequence[int]) -> Reading:
        def in_order(indices: Sequence[int], *, headings: bool) -> list[Statement]:
            found = {
                x for n in indices for x in (self._statements[n], *self._statements[n].leans_on)
            }
            if headings:
                found |= {heading for each in found for heading in each.headings[-1:]}
            return sorted(found, key=self._order.__getitem__)

        passages = dict.fromkeys(each.passage for each in in_order(shown, headings=True))
        return Reading(_premise(in_order(read, headings=False)), tuple(passages))


def _searchable(statement: Statement) -> str:
    """A statement is found by the words of its headings too, and by what its pronoun stands for."""
    antecedents = statement.leans_on[:1] if statement.kind != "row" else ()
    names = (" ".join(each.text.split()[:4]) for each in antecedents)
    asked = (each.text for each in statement.leans_on[-1:] if each.text.endswith("?"))
    return " ".join([*names, *asked, statement.in_full])


def _size(text: str) -> float:
    return max(len(words(text)), len(text) / _LETTERS_A_WORD)


def _premise(statements: Sequence[Statement]) -> str:
    """A line for each chunk or section. A paragraph has its heading once."""
    chunks = [list(x) for _, x in itertools.groupby(statements, lambda each: each.passage.chunk)]
    # A pronoun whose antecedent was cut off must not seem to stand for another chunk's subject.
    chunks.sort(key=lambda chunk: bool(chunk[0].leans_on) or not refers_back(chunk[0].text))
    lines: list[str] = []
    for chunk in chunks:
        lines.append(chunk[0].in_full)
        for before, each in itertools.pairwise(chunk):
            if before.headings != each.headings:
                lines.append(each.in_full)
            elif before.block == each.block and _keeps_speaker(before, each):
                lines[-1] += f" {with_stop(each.text)}"
            elif each.kind == before.kind == "sentence":
                lines.append(as_prefix(each.label) + with_stop(each.text))
            else:
                lines[-1] += f" {each.in_full}"
    # A heading whose list was cut off must not seem to govern the next chunk.
    return "\n".join(re.sub(":$", ".", line) for line in lines)


def _keeps_speaker(before: Statement, each: Statement) -> bool:
    return each.label == before.label or before.text.startswith(each.label)


def _facts(statement: Statement) -> list[str]:
    """Its terms in order, with the small words that draw a contrast."""
    said = words(_NEGATION.sub(" not ", statement.text))
    return [term for word in said if (term := word if word in _CONTRASTS else stem(word))]


def _is_sibling(stated: Statement, other: Statement) -> bool:
    """Whether they are about two things of a kind: "Standard delivery", "Express delivery"."""
    first, second = _facts(stated), _facts(other)
    if len(first) < 3 or first[0] in second or first[1] not in second[1:]:
        return False
    qualifier = second[second.index(first[1], 1) - 1]
    return qualifier not in terms(" ".join(_CORRECTS.findall(other.text)))


def _differs_in_one_fact(stated: Statement, other: Statement) -> bool:
    """Whether they say the same of the same thing, but for one number, negation or word.

    Siblings differ in two places: in what they are about, and in what they say of it.
    """
    first, second = _facts(stated), _facts(other)
    lost, gained = set(first) - set(second), set(second) - set(first)
    elsewhere = stated.passage.chunk != other.passage.chunk
    about_the_same = [(x.label, x.context, [y.text for y in x.leans_on]) for x in (stated, other)]
    if about_the_same[0] != about_the_same[1] or first[:1] != second[:1]:
        return False
    if lost | gained == {"not"}:
        return True
    if len(lost) != 1 or len(gained) != 1 or {stated.kind, other.kind} & {"row", "step"}:
        return False
    if all(term[-1].isdigit() for term in lost | gained):
        # The number in "Gate 5 is closed" is part of a name.
        return not re.match(r"(?i)(?:the |an? )?\w+ (?:\d+|[a-z]\d*) \w+ \w", stated.text)
    return elsewhere or (stated.block != other.block and stated.kind == other.kind == "sentence")
