"""What each sentence of an answer asserts, worded so that it can be read on its own."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tfnli.tasks.verify.clauses import AUXILIARY
from tfnli.tasks.verify.lines import KEY
from tfnli.tasks.verify.markup import plain
from tfnli.tasks.verify.notation import in_common_notation
from tfnli.tasks.verify.phrases import SIGN_OFF
from tfnli.tasks.verify.relevance import Index, terms, words
from tfnli.tasks.verify.results import Passage
from tfnli.tasks.verify.sentences import sentence_spans
from tfnli.tasks.verify.small_talk import announced, asserted, sends_elsewhere, topic_of
from tfnli.tasks.verify.sources import Statement, as_prefix, read_statements, with_stop

_SHORT_ANSWER_WORDS = 12
_MOST_QUESTION_WORDS = 50
# Of a sentence with its antecedent. In a longer hypothesis, the model overlooks a false detail.
_MOST_JOINED_WORDS, _MOST_JOINED_WORDS_FOR_A_PERSON = 36, 55
_MOST_TOPIC_WORDS = 6  # of a heading that names what whole sentences are about

_YES_OR_NO = re.compile(
    r"(?i)(?:(?P<yes>yes|yeah|yep|correct|true|that(?:'s| is) (?:right|correct))"
    r"|no|nope|false|(?:\w+ly |of course )?not|not (?:really|at all)) ?(?:[,.!:;—–]|- |$) *"
)
_AGREES = re.compile(r"(?i)(?:(?:sure|of course|certainly|absolutely|definitely|no problem)\W*)+")
_PRONOUN = r"(?:he|she|it|they|his|her|its|their|him|them)\b"
_OPENS_WITH_PRONOUN = re.compile(
    rf"(?i)(?:[^,]{{1,25}}, |(?:then|now|later|also|both of|all of) )?"
    rf"{_PRONOUN}(?! is \w+ (?:to|that)\b)"
    rf"|(?:this|that|these|those|both) (?:{AUXILIARY}|costs?|takes?|includes?|applies|lasts?)\b"
)
_NEGATED = re.compile(r"(?i)\b(?:not|never|no|avoid|except|exclu\w+|without|cannot)\b|n['’]t\b")
_INTRODUCES_STEPS = re.compile(
    r"(?i)(?:to|how|for|in order to|follow|if|when)\b"
    r"|.*\b(?:steps|follows|following|below|ways|like this|this way)\W*$"
)
_NUMBERING = re.compile(r"(?i)^(?:step \d+ ?[:.–-]|\d{1,2}[.)]) +")
_SOURCES = re.compile(r"(?i)(?:sources?|references?|citations?)(?: used)?\W*")
_NO_TOPIC = (
    "answer summary overview key main important points steps notes details information facts "
    "following conclusion brief quick short words question found need know guide list results"
)


@dataclass(frozen=True)
class Claim:
    """A sentence of an answer.

    Attributes:
        hypothesis: what the model is to judge, or nothing if the sentence asserts nothing.
        own: the part of it that the sentence itself says.
        hints: other words that help to find its evidence.
    """

    passage: Passage
    hypothesis: str = ""
    own: str = ""
    hints: str = ""


def read_claims(answer: str, question: str | None, sources: Index) -> list[Claim]:
    """Each sentence of an answer. `sources` tells a heading about them from a mere signpost."""
    statements, question = read_statements(answer), _last_question(question or "")
    reader = _Reader(statements, question, sources)
    claims = list(reader.claims())
    # "Of course!" is a courtesy before an answer. With none after it, it is the answer.
    closed = re.match(rf"(?i){AUXILIARY}\b(?! you (?:help|tell|explain))", question)
    if closed and not reader.refused and not any(claim.hypothesis for claim in claims):
        for n, statement in enumerate(statements):
            if _AGREES.fullmatch(statement.text):
                claims[n] = Claim(statement.passage, f"{question} Yes.", "Yes.", question)
    return claims


def _last_question(prompt: str) -> str:
    """Users say other things around what they ask."""
    sentences = [plain(prompt[start:end]) for start, end in sentence_spans(prompt)]
    asked = [sentence for sentence in sentences if sentence.endswith("?")] or sentences[-1:]
    text = " ".join(" ".join(asked[-2:]).split()[-_MOST_QUESTION_WORDS:])[-500:]
    text = in_common_notation(text)
    return text and text[0].upper() + text[1:] + "?" * text[-1].isalnum()


def _has_verb(text: str) -> bool:
    """Whether it seems to be a sentence. An inflected verb is neither its first nor last word."""
    from lemminflect import getAllLemmas

    said = words(text)
    return bool(re.search(rf"\s{AUXILIARY}\b", text)) or any(
        word.endswith(("s", "ed")) and "VERB" in getAllLemmas(word) and not before[0].isdigit()
        for before, word in itertools.pairwise(said[:-1])
    )


class _Reader:
    def __init__(self, statements: list[Statement], question: str, sources: Index) -> None:
        self._statements, self._question, self._sources = statements, question, sources
        self._antecedent = ""  # the last claim that did not lean on another
        self.refused = False

    def claims(self) -> Iterator[Claim]:
        signed = False
        for statement in self._statements:
            text = self._asserted(statement)
            signed = signed or bool(SIGN_OFF.fullmatch(statement.text))
            if signed and re.fullmatch(r"[^\d.!]{1,40}", text) and not _has_verb(text):
                text = ""  # the writer's name
            if not text:
                yield Claim(statement.passage)
                continue
            hypothesis = self._in_context(statement, text)
            hints = f"{self._question} {statement.context}"
            if _OPENS_WITH_PRONOUN.match(text):
                hints += self._antecedent
            else:
                self._antecedent = hypothesis
            yield Claim(statement.passage, hypothesis, text, hints)

    def _asserted(self, statement: Statement) -> str:
        cited = any(_SOURCES.fullmatch(heading.text) for heading in statement.headings[-1:])
        if cited and not (_has_verb(statement.text) and statement.text.endswith(".")):
            return ""
        if self._antecedent and re.fullmatch(r"\d\d?\.", statement.text):
            # The number of a step, in a list that is written on one line.
            return statement.text * (statement.passage.start == statement.block)
        text, refusal = asserted(_NUMBERING.sub("", statement.text))
        self.refused |= bool(refusal)
        if self.refused and sends_elsewhere(text):
            return ""
        if (key := KEY.match(text)) and (said := asserted(text[key.end() :])[0]):
            text = key[0] + said  # as in "History: Passage 2 states that ..."
        if not text and (topic := topic_of(refusal)):
            # A refusal is not honest if one sentence of the sources holds all that it misses.
            return refusal if any(topic <= own for own in self._sources.terms) else ""
        if text.endswith("?"):
            if known := re.match(r"(?i)did you know(?: that)? (.+)\?", text):
                return known[1]
            # A lone, long question is no answer, but a title or a summary.
            if len(self._statements) > 1 or re.search(r"(?i)\b(?:you|your|I)\b", text):
                if not re.search(r"(?i)\bI\b|\byour?\b", text):
                    self._question = text
                return ""
            return text * (len(text.split()) > _SHORT_ANSWER_WORDS)
        if statement.kind == "heading" or announced(text) is not None:
            return text * self._heading_asserts(statement, text)
        return text

    def _heading_asserts(self, heading: Statement, text: str) -> bool:
        if _YES_OR_NO.match(text):
            return True
        if (subject := announced(text)) is not None:
            return bool(re.search(r": \S", subject))
        if _INTRODUCES_STEPS.match(text) or re.match(r"(?i)wh|\W*(?:step|part|option) \d", text):
            return False
        if text.endswith(":"):  # a clause that its list completes is checked with each item
            unfinished = re.search(
                rf"(?i)\b(?:{AUXILIARY}|includ\w+|not|to|of|for|as|by)\W*$", text
            )
            return len(text.split()) > _MOST_TOPIC_WORDS and _has_verb(text) and not unfinished
        if len(self._statements) == 1 and self._question:  # a short answer, in large type
            return bool(terms(text) - terms(_NO_TOPIC))
        return (len(text.split()) > 2 and _has_verb(text)) or bool(
            re.match(r"\W?\d+\W? \w+$", text)
        )

    def _in_context(self, statement: Statement, text: str) -> str:
        count = len(text.split())
        is_fragment = text[0].islower() or not (
            _has_verb(text) or statement.kind == "step" or count > _SHORT_ANSWER_WORDS
        )
        context = "".join(
            as_prefix(self._topic(heading, text, is_fragment and statement.kind != "sentence"))
            for heading in statement.headings[-2:]
        )
        text = with_stop(text.rstrip(":"))
        if yes_or_no := _YES_OR_NO.match(text):
            word, rest = "Yes" if yes_or_no["yes"] else "No", text[yes_or_no.end() :]
            if self._question:
                return f"{self._question} {word}{', ' * bool(rest)}{rest or '.'}"
            return rest or text
        if statement.kind in ("row", "step") and not _OPENS_WITH_PRONOUN.match(text):
            return context + as_prefix(statement.label) + text
        leans = _OPENS_WITH_PRONOUN.match(text) or (
            count <= 8 and re.search(rf"\b{_PRONOUN}", text)
        )
        if leans and self._antecedent:
            person = re.search(r"(?i)\b(?:s?he|his|her|him)\b", text)
            most = _MOST_JOINED_WORDS_FOR_A_PERSON if person else _MOST_JOINED_WORDS
            if len(self._antecedent.split()) + count <= most:
                return f"{self._antecedent} {text}"
            return context + text
        # After the first claim, a few words without a verb may still answer the question.
        most = _SHORT_ANSWER_WORDS if not self._antecedent or statement.kind == "item" else 5
        answers = leans or (is_fragment and ": " not in text)
        answers = answers or (count <= 4 and not self._antecedent)
        if answers and not context and self._question and count <= most:
            return f"{self._question} {text}"
        return context + text

    def _topic(self, heading: Statement, text: str, is_fragment: bool) -> str:
        """As much of a heading as a claim under it depends on."""
        said = asserted(_NUMBERING.sub("", heading.text))[0]
        if (subject := announced(said)) is not None:
            said = subject * bool(is_fragment or _NEGATED.search(subject))
        own = terms(said) - terms(_NO_TOPIC)
        if said.endswith("?") or _YES_OR_NO.match(said):
            return ""
        if _NEGATED.search(said):
            return said
        if not own or re.match(r"(?i)(?:to|how|in order to)\b|.* (?:like this|this way):", said):
            return ""
        if is_fragment and said.endswith(":"):
            return said
        known = self._sources.unseen(own) * 2 < len(own)
        fits = is_fragment or (len(said.split()) <= _MOST_TOPIC_WORDS and not _has_verb(said))
        return said * (known and fits and not own <= terms(text))
