"""New training pairs, made from the parses of a data set's own sentences.

Labels follow from the construction, and every construction occurs with both: entailed and not.
"""

import functools
import itertools
import logging
import random
from collections.abc import Callable, Iterable

from tfnli.data import Pair
from tfnli.errors import UserError
from tfnli.training.augmentation import embedding, garden_paths, scenes
from tfnli.training.augmentation.corpus import is_clean, parse
from tfnli.training.augmentation.inventory import Inventory
from tfnli.training.augmentation.rewrites import Rewriter
from tfnli.training.augmentation.wording import Made, sentence

logger = logging.getLogger(__name__)

MAX_SOURCE_PAIRS = 100_000  # their parses are held in memory
_TRIES = 400
_TOKENISED_SHARE = 0.25

# Each construction's share of the pairs. These build new sentences from the corpus's parts,
_BUILT: dict[Callable[[Inventory, bool], Made | None], int] = {
    scenes.roles: 4,
    scenes.symmetry: 3,
    scenes.dative: 2,
    scenes.comparative: 2,
    scenes.adjectives: 1,
    scenes.attachment: 4,
    scenes.relative_clause: 7,
    scenes.coordination: 5,
    garden_paths.reduced_relative: 4,
    garden_paths.false_object: 4,
    garden_paths.bare_complement: 3,
    garden_paths.dropped_object: 1,
    embedding.conditional: 5,
    embedding.joined_clauses: 2,
    embedding.factive: 5,
    embedding.modal: 4,
    embedding.negation: 2,
}
# and these edit its sentences.
_EDITED: dict[Callable[[Rewriter, bool], Made | None], int] = {
    Rewriter.word_order: 22,
    Rewriter.reworded: 6,
    Rewriter.arguments: 5,
    Rewriter.modifiers: 3,
}
CONSTRUCTIONS = tuple(maker.__name__ for maker in (*_BUILT, *_EDITED))


def augment(pairs: Iterable[Pair], count: int, *, seed: int = 0) -> list[Pair]:
    """`count` distinct pairs from the sentences of `pairs`, each with its `construction`."""
    sources = list(itertools.islice(pairs, MAX_SOURCE_PAIRS + 1))
    if len(sources) > MAX_SOURCE_PAIRS:
        logger.info("augmentation reads the first %s pairs", f"{MAX_SOURCE_PAIRS:,}")
        sources.pop()
    generator = random.Random(seed)
    makers = _makers(sources, generator)
    made: dict[tuple[str, str], Pair] = {}
    while len(made) < count:
        if not makers:
            raise UserError(f"these sentences yield only {len(made)} pairs. Ask for fewer.")
        name = generator.choices(list(makers), [share for _, share in makers.values()])[0]
        tokenised = generator.random() < _TOKENISED_SHARE
        # Both labels or neither, so that a construction never tells the label.
        both = [_new(makers[name][0], entailed, tokenised, made) for entailed in (True, False)]
        if None in both:
            logger.info("augmentation has used up the sentences that suit %s", name)
            del makers[name]
            continue
        for new in filter(None, both):
            place = f"augmented pair {len(made) + 1}"
            made[new[:2]] = Pair(*new, {"construction": name}, place)
    return list(made.values())[:count]


def _makers(
    sources: list[Pair], generator: random.Random
) -> dict[str, tuple[Callable[[bool], Made | None], int]]:
    parses = parse(text.strip() for pair in sources for text in (pair.premise, pair.hypothesis))
    if not parses:
        raise UserError(
            "augmentation found no sentence to work on. It needs texts of one English sentence, "
            "with a capital letter and without quotation marks or brackets."
        )
    docs = list(parses.values())
    entailments = [
        (pair.premise.strip(), parses[pair.hypothesis.strip()])
        for pair in sources
        if pair.label == "entailment"
        and pair.hypothesis.strip() in parses
        and is_clean(pair.premise.strip())
    ]
    parts, rewriter = Inventory(docs, generator), Rewriter(docs, entailments, generator)
    built = {m.__name__: (functools.partial(m, parts), share) for m, share in _BUILT.items()}
    edited = {m.__name__: (functools.partial(m, rewriter), share) for m, share in _EDITED.items()}
    return {**built, **edited}


def _new(
    maker: Callable[[bool], Made | None], entailed: bool, tokenised: bool, made: dict
) -> Made | None:
    for _ in range(_TRIES):
        if draft := maker(entailed):
            premise, hypothesis = (sentence(text, tokenised=tokenised) for text in draft[:2])
            if premise != hypothesis and (premise, hypothesis) not in made:
                return Made(premise, hypothesis, draft.label)
    return None
