"""Summaries cut and joined from a passage's own words. Only their syntax tells true from false.

Each edit takes a parsed sentence and the passage's others. It gives the tokens that are right,
those that are wrong and those that follow them, or None if the sentence does not suit it.
"""

from collections.abc import Iterable, Sequence
from random import Random

from spacy.tokens import Span, Token
from written import Row, answer_row

Tokens = list[Token]
Edited = tuple[Tokens, Tokens, Tokens] | None

_OBJECTS = ("dobj", "pobj", "attr")
_SPARE = ("appos", "relcl", "acl", "advcl")
_SPARE_PREPOSITIONS = ("in", "on", "at", "after", "during", "before", "since", "despite", "near")
# Without a part that has or follows one of these, a sentence may say more than it did.
_HEDGES = frozenset(
    ("no", "not", "n't", "never", "if", "unless", "all", "every", "only", "any", "without", "first")
)


def is_plain(sentence: Span) -> bool:
    """Whether it is a statement in the writer's own voice, whose parse can be trusted."""
    is_reported = any(child.dep_ == "ccomp" for child in sentence.root.lefts)
    has_asides = any(
        t.is_quote or t.is_bracket or t.text in ("--", "—", ";", ":") for t in sentence
    )
    is_whole = _subject(sentence.root) is not None and sentence[-1].text == "."
    return is_whole and len(sentence) >= 10 and not (is_reported or has_asides)


def retold(random: Random, passage: Sequence[Span]) -> Row:
    """A summary of up to four of the plain sentences. About half of them are false."""
    plain = list(filter(is_plain, passage))
    chosen = random.sample(plain, min(random.choice([1, 3, 4, 4, 4]), len(plain)))
    summary = " ".join(_sentence(random, each, passage) for each in chosen)
    document = " ".join(sentence.text for sentence in passage)
    if random.random() < 0.35:
        document, summary = document.lower(), summary.lower()
    return answer_row([document], None, summary)


def _sentence(random: Random, sentence: Span, passage: Sequence[Span]) -> str:
    others = [other for other in passage if other != sentence]
    false = [_other_object, _other_object, _other_subject, _inner_subject, _inner_subject, _run_on]
    true = [_inner_clause, _inner_clause, _by_other_name, _by_full_name, _moved]
    edits = false if random.random() < 0.47 else random.choice([[], true, true, true])
    tried = (edit(random, sentence, others) for edit in random.sample(edits, len(edits)))
    before, wrong, after = next(filter(None, tried), (list(sentence), [], []))

    spared = _spared(random, [*before, *after], wrong)
    before, after = ([t for t in part if t not in spared] for part in (before, after))
    return _written([*before, *wrong, *after], set(wrong))


def _spared(random: Random, tokens: Tokens, wrong: Tokens) -> set[Token]:
    """Some parts that the sentence can do without, so that a gap is no sign of falsity."""
    if any(token.lower_ in _HEDGES or token.tag_ in ("JJS", "RBS") for token in tokens):
        return set()
    needed = {above for token in wrong for above in token.ancestors}
    spared: set[Token] = set()
    for token in tokens:
        is_inside = token.head in tokens and token not in needed
        if is_inside and _is_spare(token) and random.random() < 0.6:
            spared |= set(token.subtree)
    return spared


def _is_spare(token: Token) -> bool:
    start = token.left_edge.i
    before = token.doc[start - 1].lower_ if start else ""
    if token.dep_ == "prep":
        return token.lower_ in _SPARE_PREPOSITIONS and bool(_children(token.head, "dobj", "agent"))
    if token.dep_ == "amod":
        is_name = token.ent_type_ or token.is_title or token.like_num or token.nbor().text == "-"
        return token.tag_ == "JJ" and not (is_name or token.is_stop or before in ("a", "an", "-"))
    if token.dep_ == "npadvmod":
        return token.head.pos_ == "VERB" and token.ent_type_ in ("DATE", "TIME")
    return token.dep_ in _SPARE and (before == "," or bool(_children(token, "mark")))


def _written(tokens: Tokens, wrong: set[Token]) -> str:
    """With a capital and a full stop, and without the commas that an edit left hanging."""
    while tokens[-1].is_punct and not tokens[-1].is_right_punct:
        tokens = tokens[:-1]
    text, last = "", None
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        is_next = last is not None and last.i + 1 == token.i
        if token.text == "," and not (is_next and following and following.i == token.i + 1):
            continue
        if last is not None:
            text += last.whitespace_ if is_next else "" if token.text in ("'s", ")") else " "
        word = token.text
        if last is None:
            word = word[0].upper() + word[1:]
        elif token.is_sent_start and token.pos_ != "PROPN" and token.text != "I":
            word = word.lower()
        text += f"<u>{word}</u>" if token in wrong else word
        last = token
    return text.replace("</u> <u>", " ").replace("</u><u>", "").removesuffix(".") + "."


# Parts of a parse


def _children(token: Token, *relations: str) -> Tokens:
    return [child for child in token.children if child.dep_ in relations]


def _subject(verb: Token) -> Token | None:
    return next(iter(_children(verb, "nsubj", "nsubjpass")), None)


def _named_subject(verb: Token) -> Token | None:
    subject = _subject(verb)
    return subject if subject is not None and subject.pos_ in ("NOUN", "PROPN") else None


def _is_finite(verb: Token) -> bool:
    words = [verb, *_children(verb, "aux", "auxpass")]
    return any(word.tag_ in ("VBD", "VBZ", "VBP", "MD") for word in words)


def _phrase(head: Token) -> Tokens:
    """A noun with its own modifiers, without the clauses and the other names that follow it."""
    asides = _children(head, "relcl", "appos", "acl", "punct")
    ends = [aside.left_edge.i for aside in asides if aside.i > head.i and aside.text != "-"]
    return list(head.doc[head.left_edge.i : min([head.right_edge.i + 1, *ends])])


def _predicate(verb: Token) -> Tokens:
    start = min(t.i for t in (verb, *_children(verb, "aux", "auxpass", "neg")))
    return list(verb.doc[start : verb.right_edge.i + 1])


def _around(sentence: Span, head: Token) -> tuple[Tokens, Tokens]:
    before = sentence.doc[sentence.start : head.left_edge.i]
    after = sentence.doc[head.right_edge.i + 1 : sentence.end]
    return list(before), list(after)


def _content(tokens: Iterable[Token]) -> set[str]:
    return {token.lemma_.lower() for token in tokens if not (token.is_stop or token.is_punct)}


def _may_be_one(noun: Token, other: Token) -> bool:
    """Whether two nouns share a word, or the sentence says that they go together."""
    if _content(_phrase(noun)) & _content(_phrase(other)) or other in noun.conjuncts:
        return True
    pairs = ((noun, other), (other, noun))
    return any(a.dep_ == "appos" and a.head == b for a, b in pairs) or any(
        a.dep_ == "attr" and _subject(a.head) == b for a, b in pairs
    )


def _nouns(sentences: Iterable[Span], relations: Sequence[str]) -> Tokens:
    words = (token for sentence in sentences for token in sentence)
    return [t for t in words if t.dep_ in relations and t.pos_ in ("NOUN", "PROPN")]


# False edits


def _other_object(random: Random, sentence: Span, others: Sequence[Span]) -> Edited:
    """As "wrote to those who object to the tax" becomes "wrote to the tax"."""
    pool = _nouns([sentence] if random.random() < 0.55 else others, _OBJECTS)
    swaps = [
        (own, other)
        for own in _nouns([sentence], _OBJECTS)
        for other in pool
        if not _may_be_one(own, other) and other not in own.ancestors
        if own.i > sentence.root.i and (other.i > own.i or other.sent != sentence)
        if (own.ent_type_ in ("DATE", "TIME")) == (other.ent_type_ in ("DATE", "TIME"))
    ]
    alike = [(own, other) for own, other in swaps if own.head.lemma_ == other.head.lemma_]
    if not swaps:
        return None
    own, other = random.choice(alike or swaps)
    before, after = _around(sentence, own)
    if other.sent == sentence or random.random() < 0.5:
        after = []
    return before, _phrase(other), after


def _other_subject(random: Random, sentence: Span, others: Sequence[Span]) -> Edited:
    """Somebody else, who is named nearby, does it."""
    subject = _subject(sentence.root)
    if subject is None:
        return None
    # A pronoun is not the noun that follows it, but it may be any earlier one.
    nearby = [sentence] if subject.pos_ == "PRON" or random.random() < 0.5 else others
    names = [
        noun
        for noun in _nouns(nearby, ("nsubj", "nsubjpass", "dobj", "pobj"))
        if noun.sent != sentence or noun.i > subject.left_edge.i
        if not _may_be_one(subject, noun) and noun.ent_type_ not in ("DATE", "TIME")
        if noun.sent == sentence or noun.pos_ == subject.pos_
    ]
    if not names:
        return None
    named = [noun for noun in names if noun.pos_ == "PROPN" or noun.dep_ == "nsubj"]
    wrong = _phrase(random.choice(named or names))
    predicate = _predicate(sentence.root)
    if wrong[0] in predicate:  # it ends before the part that has the name
        starts = [child.left_edge.i for child in sentence.root.rights]
        end = max((start for start in starts if start <= wrong[0].i), default=0)
        predicate = [token for token in predicate if token.i < end]
    return ([], wrong, predicate) if len(predicate) > 3 else None


def _inner_subject(random: Random, sentence: Span, _: Sequence[Span]) -> Edited:
    """The main clause's subject takes the predicate of a clause that has another."""
    subject = _named_subject(sentence.root)
    if subject is None:
        return None
    doers = [(verb, _doer(verb)) for verb in sentence if verb != sentence.root]
    verbs = [
        verb
        for verb, doer in doers
        if doer is not None and doer.pos_ != "PRON" and not _may_be_one(subject, doer)
        if len(_predicate(verb)) > 3 and _is_finite(verb)
    ]
    return ([], _phrase(subject), _predicate(random.choice(verbs))) if verbs else None


def _doer(verb: Token) -> Token | None:
    subject = _subject(verb)
    is_relative = subject is not None and verb.dep_ == "relcl" and subject.tag_ in ("WP", "WDT")
    return verb.head if is_relative else subject


def _run_on(random: Random, sentence: Span, others: Sequence[Span]) -> Edited:
    """It goes on in another sentence, from a word that both have."""
    joints = [
        (own, other)
        for own in sentence[sentence.root.i - sentence.start :]
        for other in (token for each in others for token in each[:-4])
        if own.lower_ == other.lower_ and own.pos_ in ("ADP", "PART", "VERB", "AUX", "SCONJ")
        if own.head.lemma_ != other.head.lemma_ and own.lemma_ != "say"
    ]
    if not joints:
        return None
    own, other = random.choice(joints)
    last = other if list(other.rights) else other.head
    rest = list(other.doc[other.i + 1 : last.right_edge.i + 1])
    if len(_content(rest) - _content(sentence)) < 2:
        return None
    if any(token.is_quote or token.is_bracket for token in rest):
        return None
    return list(sentence.doc[sentence.start : own.i + 1]), rest, []


# True edits


def _inner_clause(random: Random, sentence: Span, _: Sequence[Span]) -> Edited:
    """A relative clause, or the second of two predicates, with its own subject."""
    subject, clauses = _subject(sentence.root), []
    seconds = list(filter(_is_finite, _children(sentence.root, "conj")))
    for verb in sentence:
        doer = _doer(verb)
        if verb.dep_ == "relcl" and doer == verb.head and doer.pos_ in ("NOUN", "PROPN"):
            clauses.append([*_phrase(doer), *_predicate(verb)])
        elif verb in seconds and doer is None and subject is not None:
            clauses.append([*_phrase(subject), *_predicate(verb)])
    if not clauses or any(token.lower_ in ("if", "or", "no") for token in sentence):
        return None
    return random.choice(clauses), [], []


def _by_other_name(random: Random, sentence: Span, _: Sequence[Span]) -> Edited:
    """An apposition takes the place of its noun."""
    names = [
        t for t in _nouns([sentence], ["appos"]) if t.head.dep_ in ("nsubj", "nsubjpass", "dobj")
    ]
    names = [t for t in names if t.left_edge.nbor(-1).text == "," and t.ent_type_ != "GPE"]
    if not names:
        return None
    name = random.choice(names)
    before, after = _around(sentence, name.head)
    return [*before, *_phrase(name)], [], after


def _by_full_name(random: Random, sentence: Span, others: Sequence[Span]) -> Edited:
    """The subject is named as another sentence names it."""
    subject = _subject(sentence.root)
    if subject is None:
        return None
    earlier = [other for other in others if other.end == sentence.start]
    if subject.lower_ in ("he", "she") and earlier:
        people = {e.root.lower_ for e in (*earlier[0].ents, *sentence.ents) if e.label_ == "PERSON"}
        name = _named_subject(earlier[0].root)
        names = [name] if name is not None and people == {name.lower_} else []
    else:
        nouns = _nouns(others, ("nsubj", "nsubjpass", "dobj", "pobj"))
        names = [t for t in nouns if t.pos_ == "PROPN" and t.text == subject.text]
        names = [t for t in names if len(_phrase(t)) > 1 and len(_phrase(subject)) == 1]
    if not names:
        return None
    before, after = _around(sentence, subject)
    return [*before, *_phrase(random.choice(names))], [], after


def _moved(_: Random, sentence: Span, __: Sequence[Span]) -> Edited:
    """An opening phrase goes to the end."""
    openings = [t for t in sentence.root.lefts if t.dep_ in ("prep", "advcl")]
    if not openings or openings[0].left_edge.i != sentence.start:
        return None
    _, after = _around(sentence, openings[0])
    return [*after[:-1], *openings[0].subtree], [], []
