"""Pairs that are made by editing the corpus's own sentences, however long."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence

from spacy.tokens import Doc

from tfnli.augmentation import edits
from tfnli.augmentation.edits import Changes
from tfnli.augmentation.wording import NEUTRAL, Made, label, rewrite, text

Edit = Callable[[Doc], Iterator[Changes]]

_HARMLESS = (
    edits.conjuncts,
    edits.conjuncts,
    edits.coordinated_phrases,
    edits.coordinated_phrases,
    *[edits.symmetric_arguments] * 4,
    edits.adverbials,
    edits.neighbours,
    edits.appositions,
    edits.passives,
)


class Rewriter:
    """Edits random members of `docs`. `entailments` are premises with a parsed hypothesis."""

    def __init__(
        self, docs: Sequence[Doc], entailments: Sequence[tuple[str, Doc]], generator: random.Random
    ) -> None:
        self._docs, self._entailments, self._random = docs, entailments, generator
        self._long = [doc for doc in docs if len(doc) >= 12] or docs
        self._named = [doc for doc in self._long if _has_like_names(doc)] or self._long

    def word_order(self, entailed: bool) -> Made | None:
        """The same words in another order. Harmless moves occur under both labels."""
        doc = self._random.choice(self._random.choice([self._long, self._named]))
        # Some entailments have an exchange in both sentences, so that oddness tells nothing.
        exchanged = not entailed or self._random.random() < 0.15
        exchange = self._one(doc, [edits.exchanges]) if exchanged else {}
        if exchanged and not exchange:
            return None
        changes = dict(exchange)
        for _ in range(self._random.choice([1, 1, 2] if entailed else [0, 0, 1])):
            changes |= self._one(doc, _HARMLESS, beside=changes)
        first = rewrite(doc, exchange if entailed else None)
        return self._either_way(first, rewrite(doc, changes), entailed)

    def reworded(self, entailed: bool) -> Made | None:
        """A hypothesis that people wrote as an entailment, reordered harmlessly or not."""
        if not self._entailments:
            return None
        premise, doc = self._random.choice(self._entailments)
        known = premise.lower()
        if sum(token.lower_ in known for token in doc) < 0.7 * len(doc):
            return None
        changes = self._one(doc, _HARMLESS if entailed else [edits.exchanges])
        # The premise must mention what is exchanged, or it could not tell the two apart.
        if not changes or not (entailed or all(span.text.lower() in known for span in changes)):
            return None
        return Made(premise.rstrip(" ."), rewrite(doc, changes), label(entailed))

    def arguments(self, entailed: bool) -> Made | None:
        """A clause as an active, a passive or a cleft, with its own roles or with them swapped."""
        doc = self._random.choice(self._docs)
        clauses = list(edits.transitive_clauses(doc))
        if not clauses:
            return None
        verb, subject, target = self._random.choice(clauses)
        first, second = (subject, target) if entailed else (target, subject)
        forms = [edits.active(verb, first, second)] * (0 if entailed else 2)
        if edits.has_passive(verb):
            forms += [edits.passive(verb, first, second)] * 3
        if verb.dep_ == "ROOT":
            it, form = "it was" if verb.tag_ == "VBD" else "it is", edits.agreeing(verb, first)
            forms.append(f"{it} {text(first)} that {form} {text(second)}")
            forms.append(f"{it} {text(second)} that {text(first)} {form}")
        if not forms:
            return None
        changes = {doc[subject.start : target.end]: self._random.choice(forms)}
        return self._either_way(rewrite(doc), rewrite(doc, changes), entailed)

    def modifiers(self, entailed: bool) -> Made | None:
        """An adjective is left out, or moved to the wrong noun."""
        doc = self._random.choice(self._docs)
        changes = self._one(doc, [edits.dropped_adjectives if entailed else edits.moved_adjectives])
        return Made(rewrite(doc), rewrite(doc, changes), label(entailed, NEUTRAL))

    def _one(self, doc: Doc, kinds: Iterable[Edit], beside: Changes | None = None) -> Changes:
        """A random edit of a random kind that leaves the spans of `beside` alone, or none."""

        def fits(changes: Changes) -> bool:
            return all(a.end < b.start or b.end < a.start for a in changes for b in beside or {})

        choices = [found for kind in kinds if (found := list(filter(fits, kind(doc))))]
        return self._random.choice(self._random.choice(choices)) if choices else {}

    def _either_way(self, original: str, edited: str, entailed: bool) -> Made:
        # An edit often reads oddly. Were it always the hypothesis, oddness would tell the label.
        first, second = (original, edited) if self._random.random() < 0.6 else (edited, original)
        return Made(first, second, label(entailed))


def _has_like_names(doc: Doc) -> bool:
    kinds = [entity.label_ for entity in doc.ents]
    return len(set(kinds)) < len(kinds)
