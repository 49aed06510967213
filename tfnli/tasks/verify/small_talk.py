"""What is left of a sentence without its greetings, lead-ins and refusals.

Only a clause that is wholly of one of these kinds is dropped, so none can hide a claim beside it.
"""

import re

from tfnli.tasks.verify import phrases
from tfnli.tasks.verify.clauses import bare_joints, is_statement, split_clauses
from tfnli.tasks.verify.relevance import stem, terms, words

_NEW_CLAUSE = re.compile(
    r"""(?ix) \(?(?:but|because|although|though|however|since|as|so|yet|which|while|only|please
    | (?:and\ )?(?:I|you|we|it|they|he|she|there))\b
    | (?!or\b|(?:and\ )?(?:wh|how|if\b)).*(?:\d|\b(?:is|are|was|were|can|will|must|has|have)\b
    | \b(?:the|our|your)\ \w+\ \w+s\ \w)"""
)
_SPECIFIC = re.compile(r"\d|@|https?:|www\.|(?<![Ff]eel )\bfree\b")
_THANKS_OR_HOPE = re.compile(
    r"(?i)(?:thank\w*(?: \w+){0,3} for|hope you) (.*?)(?: about | regarding |$)"
)
_MOST_TERMS_OF_A_COURTESY = 2
_TOPIC = re.compile(
    r"(?i)\b(?:whether|if|mention(?: of)?|(?:information|anything|nothing) (?:about|on|regarding)) "
    r"(?!.*\b(?:how|when|where|what|which|who|why|specific|exact|other|any|more|further)\b)(.+)"
)
_COURTEOUS = frozenset(phrases.COURTEOUS.split())
_CONVERSATIONAL = _COURTEOUS | frozenset(phrases.CONVERSATIONAL.split())


def asserted(sentence: str) -> tuple[str, str]:
    """What a sentence asserts, and its refusal to say something. Either may be empty."""
    text = _without_lead_ins(phrases.AFTERTHOUGHT.sub("", sentence.replace("’", "'")))
    clauses = [part for clause in split_clauses(text) for part in _apart(clause)]
    refusal = ""
    while clauses:
        clause = _without_lead_ins(clauses[0])
        count = _small_talk_length(clauses) or int(not words(clause))
        if not count:
            clauses[0] = clause
            break
        if phrases.REFUSAL.match(clause):
            refusal = refusal or "".join([clause, *clauses[1:count]])
        del clauses[:count]
    # What follows a claim is dropped only if it speaks of the writer or of the sources.
    for n in range(1, len(clauses)):
        rest = clauses[n:]
        aside = re.search(r"(?i)\b(?:me|hope|thanks?|ask)\b", "".join(rest))
        aside = aside or phrases.ABOUT_THE_SOURCES.search(rest[0])
        if aside and _small_talk_length(rest):
            after = asserted("".join(rest))[0]
            clauses[n:] = [after[:1].lower() + after[1:]]
            break
    kept = "".join(clauses).strip(" ,;—–").removesuffix(" -")
    if not words(kept) or phrases.REFERENCE.fullmatch(kept):
        return "", refusal
    return (kept if sentence.startswith(kept[:3]) else kept[0].upper() + kept[1:]), refusal


def topic_of(refusal: str) -> frozenset[str]:
    """The terms of what a refusal says is missing, unless that is a detail of something."""
    found = _TOPIC.search(phrases.WITHIN_THE_SOURCES.sub("", refusal))
    return terms(found[1]) if found else frozenset()


def sends_elsewhere(sentence: str) -> bool:
    """Whether it only tells the reader to ask someone else, with no number or address."""
    return bool(phrases.ELSEWHERE.match(sentence)) and not _SPECIFIC.search(sentence)


def announced(sentence: str) -> str | None:
    """The subject of a sentence like "Here are the side effects:", if it is one."""
    found = phrases.ANNOUNCEMENT.match(sentence)
    return sentence[found.end() :] if found else None


def _apart(clause: str) -> list[str]:
    """What looks like one refusal or courtesy may be two clauses with no comma between them."""
    for first, second in bare_joints(clause):
        if _small_talk_length([first]) or is_statement(_without_lead_ins(first)):
            return [first, *_apart(second)] if _small_talk_length([clause]) else [clause]
    return [clause]


def _without_lead_ins(clause: str) -> str:
    while lead_in := phrases.LEAD_IN.match(clause):
        clause = clause[lead_in.end() :].lstrip()
    if (word := phrases.CONCESSION.match(clause)) and phrases.REFUSAL.match(clause, word.end()):
        return clause[word.end() :]
    return clause


def _substance(clause: str) -> list[str]:
    return [word for word in words(clause) if stem(word) and word not in _CONVERSATIONAL]


def _small_talk_length(clauses: list[str]) -> int:
    """How many of the first clauses are one refusal or one courtesy."""
    return _refusal_length(clauses) or _chat_length(clauses)


def _refusal_length(clauses: list[str]) -> int:
    """How many clauses a refusal takes. It may have a list: "pets, parking or wifi"."""
    if not phrases.REFUSAL.match(_without_lead_ins(clauses[0])):
        return 0
    count = 1
    while count < len(clauses) and not _NEW_CLAUSE.match(clauses[count]):
        if not clauses[count - 1].endswith(", ") and not clauses[count].startswith("("):
            break
        count += 1
    return count


def _chat_length(clauses: list[str]) -> int:
    """How many clauses a courtesy takes: one, or two with the reader's name."""
    clause, after = _without_lead_ins(clauses[0]), "".join(clauses[1:2])
    if _SPECIFIC.search(clause):
        return 0
    if phrases.COURTESY.match(clause):
        # "Thanks for choosing the plan with unlimited data" says what the plan has.
        reason = _THANKS_OR_HOPE.search(re.sub(r" [A-Z]\w+", "", clause))
        if reason and len(_substance(reason[1])) > _MOST_TERMS_OF_A_COURTESY:
            return 0
        # "If you need help, call the desk" gives advice, and its condition belongs to it.
        return int(not re.match(r"(?i)if|should|for", clause) or not after or _chat_length([after]))
    said = words(clause)
    personal = re.match(r"I'(?:m|ve|ll|d) (?!not)|(?:Great|Good|Nice) \w+!", clause)
    if (_COURTEOUS.isdisjoint(said) and not personal) or _substance(clause):
        return 0
    # "Help is free" says something, and "That is a great question" does not.
    states = {"is", "are", "was", "not", "t"}.intersection(said)
    if states and {"question", "i", "me", "you", "your", "helpful"}.isdisjoint(said):
        return 0
    named = phrases.GREETING.match(clause) and re.fullmatch(
        r"(?!Yes|No\b)(?:[A-Z][a-z]+\W*){1,3}", after
    )
    return 2 if named else 1
