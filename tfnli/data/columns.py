"""Which columns hold the texts (such as a premise and a hypothesis) and the label."""

import itertools
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfnli.data.options import ReadOptions
from tfnli.errors import UserError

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
_DOCUMENTS = "document doc context source article passage evidence premise text"
_CLAIMS = "claim answer summary response statement hypothesis"
_TEXTS = "text sentence content body message review comment tweet"
_TEXT_COLUMNS: dict[tuple[str, ...], Sequence[tuple[str, ...]]] = {
    ("premise", "hypothesis"): _SENTENCE_COLUMNS,
    ("document", "claim"): [
        *itertools.product(_DOCUMENTS.split(), _CLAIMS.split()),
        ("documents", "claims"),
    ],
    ("text",): [(name,) for name in _TEXTS.split()],
}
_LABEL_COLUMNS = ("goldlabel", "label", "entailmentjudgment", "entailmentlabel", "labels", "gold")


class Columns(NamedTuple):
    premise: str
    hypothesis: str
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


def choose_text_columns(names: Sequence[str], options: ReadOptions) -> tuple[str, ...]:
    """A column for each role. A UserError says what is wrong; the caller knows where."""
    found = _text_columns(names, options)
    for role, given, name in zip(options.roles, options.named_columns, found, strict=True):
        if name is None:
            raise _missing(role, given, names, taken=found)
        if found.count(name) > 1:
            flags = " and ".join(f"--{role}_column" for role in options.roles)
            raise UserError(
                f"{name!r} cannot be both sentences. Give {flags} two of {list_names(names)}."
            )
        if not given:
            _refuse_twins(role, name, names)
    return tuple(map(str, found))


def choose_columns(names: Sequence[str], options: ReadOptions, *, labelled: bool) -> Columns:
    """`choose_text_columns` for a pair, with its label."""
    premise, hypothesis = choose_text_columns(names, options)
    label = _label_column(names, options) if labelled else None
    if label and not options.label_column:
        _refuse_twins("label", label, names)
    return Columns(premise, hypothesis, label)


def _refuse_twins(role: str, name: str, names: Sequence[str]) -> None:
    twins = [n for n in names if simplify(re.sub(r" \(\d+\)$", "", n)) == simplify(name)]
    if len(twins) > 1:
        raise UserError(
            f"the {role} could be any of {list_names(twins)}.\n"
            f"Choose one with --{role}_column={shlex.quote(name)}."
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
    if options.label_column:
        return find_column(options.label_column, names)
    simple = {simplify(name): name for name in reversed(names)}
    if "1string" in simple and "quality" in simple:  # MRPC
        return simple["quality"]
    if not options.header:
        return "3" if not (options.premise_column or options.hypothesis_column) else None
    return next((simple[name] for name in _LABEL_COLUMNS if name in simple), None)


def _missing(
    role: str, given: str | None, names: Sequence[str], taken: Sequence[str | None]
) -> UserError:
    what = f"column {given!r}" if given else f"{role} column"
    free = [name for name in names if name not in taken and simplify(name) not in ("id", "index")]
    example = shlex.quote(free[0]) if free and len(free[0]) <= 40 else "NAME"
    fix = f"Name it with --{role}_column, as in --{role}_column={example}."
    if role == "text" or any(name.count(" ") >= 3 for name in names):
        fix += " If this row is data and not a header, add --noheader."
    elif len(names) == 1:
        fix += " If the row was not split into its columns, set --delimiter."
    return UserError(f"no {what} among {list_names(names) or 'no fields'}.\n{fix}")
