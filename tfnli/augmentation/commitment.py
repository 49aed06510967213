"""What a speaker stands behind: clauses under questions and denials, and verbs like "manage"."""

from tfnli.augmentation import lexicon
from tfnli.augmentation.inventory import Inventory
from tfnli.augmentation.lexicon import listed
from tfnli.augmentation.wording import CONTRADICTION, NEUTRAL, Made, inflect, label

_TAKEN_AS_TRUE = listed(
    "did you know {}?, did {who} realize that {}?, {who} hadn't noticed that {}, "
    "perhaps {who} had forgotten that {}, if {who} knew that {} it did not show, "
    "I didn't know {}, {who} could see that {}, "
    "I had no idea that {}, {who} could tell that {}, how could {who} explain that {}?"
)
_REJECTED = listed(
    "I don't think {}, I don't believe {}, I really don't think that {}, I can't say that {}, "
    "I don't suppose {}, I wouldn't say {}, I don't feel that {}, I can't imagine that {}, "
    "you don't seriously think {}?, I doubt that {}, I'm not convinced that {}, "
    "don't imagine for a moment that {}"
)
_LEFT_OPEN = listed("I wonder whether {}, {who} may think that {}, is it true that {}?")
_OPENERS = ("", "", "", "well, ", "uh, you know, ", "A: Yeah. B: But ", "A: Right. B: I mean, ")
_DONE = listed("managed to, remembered to, was forced to, dared to, happened to, did not fail to")
_NOT_DONE = listed("failed to, forgot to, refused to, did not manage to, neglected to, declined to")
_PERHAPS_DONE = listed("wanted to, planned to, promised to, hoped to, was asked to, agreed to")


def commitment(parts: Inventory, entailed: bool) -> Made:
    """ "Did you know that X?" still asserts X, and "I don't think X" denies it."""
    random, (clause,) = parts.random, parts.clauses(1)
    name = label(entailed, CONTRADICTION if random.random() < 0.8 else NEUTRAL)
    frames = _TAKEN_AS_TRUE if entailed else _LEFT_OPEN if name == NEUTRAL else _REJECTED
    premise = random.choice(frames).format(clause, who=random.choice(["she", "he", "they"]))
    return Made(random.choice(_OPENERS) + premise, clause, name)


def implicatives(parts: Inventory, entailed: bool) -> Made:
    """Who managed to call, called; who forgot to, did not; who planned to, may have."""
    random, (verb,), (target,) = parts.random, parts.transitive(), parts.people(1)
    who, happened = random.choice(lexicon.NAMES), random.random() < 0.5
    settled = entailed or random.random() < 0.55
    link = random.choice((_DONE if happened else _NOT_DONE) if settled else _PERHAPS_DONE)
    action = inflect(verb, "VBD") if happened == entailed else f"did not {verb}"
    name = label(entailed, CONTRADICTION if settled else NEUTRAL)
    return Made(f"{who} {link} {verb} {target}", f"{who} {action} {target}", name)
