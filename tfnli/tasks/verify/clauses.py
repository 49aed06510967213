"""Where one clause of a sentence ends and the next begins. The pieces add up to the sentence."""

import itertools
import re
from collections.abc import Iterator

from tfnli.tasks.verify.relevance import NUMBERS

AUXILIARY = (
    r"(?:is|are|was|were|am|has|have|had|do|does|did|can|cannot|could|will|would|shall|should|may"
    r"|might|must|won)(?:n)?"
)
_CLAUSE_END = re.compile(
    r"""(?ix) (?<=[;!:,]\ ) | (?<=[—–]\ )(?=\D) | (?<=—)(?=\w) | (?<=\ -\ ) | (?<=\ )(?=\()
    | (?<=\ )(?=(?:but|because|although|though|since|so(?!\ (?:much|many|very|sorry|glad))
        |and\ (?:I|you|we|it|they|there|yes|no))\b)
    | (?<=\ )(?=and\ (?:the|your|our|all)\ (?:\w+\ ){1,3}(?:is|are|has|have|will|can|\w+s\ \w)\b)"""
)
_JOINER = re.compile(r"(?<= )(?:and|yet|plus|however|whereas|while(?=.{1,120} not ))(?: also)? ")
# After these, "and" may join the subjects of one verb: "whether cats and dogs are allowed".
_SUBORDINATE = re.compile(
    r"""(?ix) \b(?:wh(?:ether|at|ich|o|om|ose|en|ere|y)|how|if|that(?!\ helps|\ and\b)
    | (?:say|state|indicate|know|sure|certain|confirm|verify|tell|hear|hope|understand|glad)
        (?!\ (?:anything|nothing|much|about|of|that|this\ helps|and|yet)\b))\b"""
)
_MOST_SUBJECT_WORDS = 4
_OBJECT = re.compile(rf"[$€£\d]|(?:an?|the|{'|'.join(NUMBERS)})$")
# In "services you can book" and "services guests can book", the verb only describes a thing.
_DESCRIBES = re.compile(r"\w (?:I|you|we|they|it|he|she|that|the|an?)\b|[^s'’]s \w+s$")


def split_clauses(text: str) -> list[str]:
    """The clauses, as far as punctuation and conjunctions show them."""
    return [clause for clause in _CLAUSE_END.split(text) if clause]


def bare_joints(clause: str) -> Iterator[tuple[str, str]]:
    """Each way to read it as two, of which the second has a subject and a verb of its own."""
    subordinate = _SUBORDINATE.search(clause)
    for joiner in _JOINER.finditer(clause):
        if subordinate and subordinate.start() < joiner.start():
            return
        if is_statement(clause[joiner.end() :]):
            yield clause[: joiner.start()], clause[joiner.start() :]


def is_statement(text: str) -> bool:
    """Whether it opens with a short subject and its verb. "Costs" is a verb before its object."""
    from lemminflect import getAllLemmas

    said = text.split(maxsplit=_MOST_SUBJECT_WORDS + 2)[: _MOST_SUBJECT_WORDS + 2]
    for n, (verb, after) in enumerate(itertools.pairwise(said[1:]), 1):
        subject = " ".join(said[:n])
        if _SUBORDINATE.search(subject) or _DESCRIBES.search(subject):
            break
        if re.match(rf"{AUXILIARY}\b", verb):
            return True
        agrees = verb.endswith("s") != subject.endswith("s")
        if agrees and _OBJECT.match(after) and "VERB" in getAllLemmas(verb):
            return True
    return False
