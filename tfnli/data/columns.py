"""Which columns hold the premise, the hypothesis and the label."""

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


def count_sentence_columns(names: Sequence[str], options: ReadOptions) -> int:
    """How many of the two sentences these names provide for. A header scores 2."""
    return sum(name is not None for name in _sentence_columns(names, options))


def choose_columns(names: Sequence[str], options: ReadOptions, *, labelled: bool) -> Columns:
    """Pick the columns. A UserError says what is wrong; the caller knows where."""
    premise, hypothesis = _sentence_columns(names, options)
    if premise is None:
        raise _missing("premise", options.premise_column, names, taken=hypothesis)
    if hypothesis is None:
        raise _missing("hypothesis", options.hypothesis_column, names, taken=premise)
    if premise == hypothesis:
        raise UserError(
            f"{premise!r} cannot be both sentences. Give --premise_column and "
            f"--hypothesis_column two of {list_names(names)}."
        )
    columns = Columns(premise, hypothesis, _label_column(names, options) if labelled else None)
    for role, name in columns._asdict().items():
        if name is None or getattr(options, f"{role}_column"):
            continue
        twins = [n for n in names if simplify(re.sub(r" \(\d+\)$", "", n)) == simplify(name)]
        if len(twins) > 1:
            raise UserError(
                f"the {role} could be any of {list_names(twins)}.\n"
                f"Choose one with --{role}_column={shlex.quote(name)}."
            )
    return columns


def _sentence_columns(names: Sequence[str], options: ReadOptions) -> tuple[str | None, str | None]:
    simple = {simplify(name): name for name in reversed(names)}
    given = (options.premise_column, options.hypothesis_column)
    premise, hypothesis = (find_column(name, names) if name else None for name in given)
    known = _SENTENCE_COLUMNS if options.header else (("1", "2"),)
    candidates = [
        (premise if given[0] else simple.get(first), hypothesis if given[1] else simple.get(second))
        for first, second in known
    ]
    return min(candidates, key=lambda pair: pair.count(None))


def _label_column(names: Sequence[str], options: ReadOptions) -> str | None:
    if options.label_column:
        return find_column(options.label_column, names)
    simple = {simplify(name): name for name in reversed(names)}
    if "1string" in simple and "quality" in simple:  # MRPC
        return simple["quality"]
    if not options.header:
        return "3" if not (options.premise_column or options.hypothesis_column) else None
    return next((simple[name] for name in _LABEL_COLUMNS if name in simple), None)


def _missing(role: str, given: str | None, names: Sequence[str], taken: str | None) -> UserError:
    what = f"column {given!r}" if given else f"{role} column"
    free = [name for name in names if name != taken and simplify(name) not in ("id", "index")]
    example = shlex.quote(free[0]) if free and len(free[0]) <= 40 else "NAME"
    fix = f"Name it with --{role}_column, as in --{role}_column={example}."
    if any(name.count(" ") >= 3 for name in names):
        fix += " If this row is data and not a header, add --noheader."
    elif len(names) == 1:
        fix += " If the row was not split into its columns, set --delimiter."
    return UserError(f"no {what} among {list_names(names) or 'no fields'}.\n{fix}")
