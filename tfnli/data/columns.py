"""Which columns hold the texts (such as a premise and a hypothesis) and the label."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfnli.data.options import ReadOptions
from tfnli.errors import UserError, named

# As `simplify` spells them. The first pair that a table has is used.
_SENTENCE_COLUMNS = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),  # SNLI, MNLI, RTE, HANS, DNLI
    ("sentencea", "sentenceb"),  # SICK
    ("context", "hypothesis"),  # ANLI
    ("sentence", "question"),  # QNLI: does the sentence hold the question's answer?
    ("1string", "2string"),  # MRPC
    ("text", "hypothesis"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("premises", "hypotheses"),
)
_DOCUMENTS = (
    "document doc context source article passage evidence premise text "
    "documents contexts retrievedcontexts chunks passages sources"
)
_CLAIMS = "claim answer summary response statement hypothesis"
_TEXTS = "text sentence content body message review comment tweet"
_QUESTIONS = ("question", "query", "userinput")
_TEXT_COLUMNS: dict[tuple[str, ...], Sequence[tuple[str, ...]]] = {
    ("premise", "hypothesis"): _SENTENCE_COLUMNS,
    ("document", "claim"): [
        *itertools.product(_DOCUMENTS.split(), _CLAIMS.split()),
        ("documents", "claims"),
    ],
    ("text",): [(name,) for name in _TEXTS.split()],
}
_LABEL_COLUMNS = ("goldlabel", "label", "entailmentjudgment", "entailmentlabel", "labels", "gold")
_TEXT_LABEL_COLUMNS = ("category", "class", "intent", "topic")


class Columns(NamedTuple):
    texts: tuple[str, ...]
    question: str | None
    label: str | None


def simplify(name: str) -> str:
    """A name without letter case, spaces or punctuation: "#1 String" is "1string"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """The column with this name: exactly if there is one, else in another spelling."""
    names = list(names)
    if wanted in names:
        return wanted
    return next((name for name in names if simplify(name) == simplify(wanted) != ""), None)


def list_names(names: Iterable[str], most: int = 20) -> str:
    """Names for a message, cut short if they are many or long."""
    shown = [repr(name if len(name) <= 40 else f"{name[:37]}...") for name in names]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def has_text_columns(names: Sequence[str], options: ReadOptions) -> bool:
    """Whether these names provide for every role, as a header does."""
    return None not in _text_columns(names, options)


def choose_columns(names: Sequence[str], options: ReadOptions, *, labelled: bool) -> Columns:
    """A column for each role. A UserError says what is wrong; the caller knows where."""
    found = _text_columns(names, options)
    for role, given, name in zip(options.roles, options.named_columns, found, strict=True):
        if name is None:
            raise _missing(role, given, names, taken=found)
        if found.count(name) > 1:
            both = " and ".join(named(f"{role}_column") for role in options.roles)
            raise UserError(
                f"{name!r} cannot be both sentences. Give {both} two of {list_names(names)}."
            )
        if not given:
            _refuse_twins(role, name, names)
    others = [name for name in names if name not in found]
    label = _label_column(names, options) if labelled else None
    if label and not options.named_label:
        _refuse_twins(options.label_role, label, names)
    questions = [options.question_column] if options.question_column else _QUESTIONS
    question = _first_of(questions, others) if options.kind == "claims" else None
    return Columns(tuple(map(str, found)), question, label)


def _first_of(wanted: Iterable[str], names: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(name, names) for name in wanted)), None)


def _refuse_twins(role: str, name: str, names: Sequence[str]) -> None:
    twins = [n for n in names if simplify(re.sub(r" \(\d+\)$", "", n)) == simplify(name)]
    if len(twins) > 1:
        raise UserError(
            f"the {role} could be any of {list_names(twins)}.\n"
            f"Choose one with {named(f'{role}_column', name)}."
        )


def _text_columns(names: Sequence[str], options: ReadOptions) -> list[str | None]:
    simple = {simplify(name): name for name in reversed(names)}
    given = {n: find_column(name, names) for n, name in enumerate(options.named_columns) if name}
    numbers = tuple(str(n) for n in range(1, len(options.roles) + 1))
    candidates = [
        [given.get(n, simple.get(name)) for n, name in enumerate(known)]
        for known in (_TEXT_COLUMNS[options.roles] if options.header else [numbers])
    ]
    return min(candidates, key=lambda columns: columns.count(None))


def _label_column(names: Sequence[str], options: ReadOptions) -> str | None:
    if options.named_label:
        return find_column(options.named_label, names)
    if _first_of(["1string"], names) and (quality := _first_of(["quality"], names)):  # MRPC
        return quality
    if not options.header:
        return None if any(options.named_columns) else str(len(options.roles) + 1)
    own = ["supported"] if options.kind == "claims" else []
    more = _TEXT_LABEL_COLUMNS if options.kind == "texts" else ()
    return _first_of([*own, *_LABEL_COLUMNS, *more], names)


def _missing(
    role: str, given: str | None, names: Sequence[str], taken: Sequence[str | None]
) -> UserError:
    what = f"column {given!r}" if given else f"{role} column"
    free = [name for name in names if name not in taken and simplify(name) not in ("id", "index")]
    example = free[0] if free and len(free[0]) <= 40 else "NAME"
    fix = f"Name it, as in {named(f'{role}_column', example)}."
    if role == "text" or any(name.count(" ") >= 3 for name in names):
        fix += f" If this row is data and not a header, add {named('header', False)}."
    elif len(names) == 1:
        fix += f" If the row was not split into its columns, set {named('delimiter')}."
    return UserError(f"no {what} among {list_names(names) or 'no fields'}.\n{fix}")
