"""Read the model-written, model-labelled examples in `data/`. Its README gives the format."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]

FOLDER = Path(__file__).parent / "data"
_KINDS = {"c": "contradicted", "u": "unsupported"}
_LABELS = {"E": "entailment", "N": "neutral", "C": "contradiction", "X": "non-entailment"}
_TAGGED = re.compile(r"(?s)<([cun])>(.*?)</\1>")


def answer_row(chunks: list[str], question: str | None, tagged: str) -> Row:
    """A row for `verify`, from an answer with <c>, <u> and <n> around some of its words."""
    claim, spans, no_claim = "", [], []
    before, *parts = _TAGGED.split(tagged)
    claim += before
    for tag, words, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        span = {"start": len(claim), "end": len(claim) + len(words)}
        if tag == "n":
            no_claim.append(span)
        else:
            spans.append(span | {"kind": _KINDS[tag]})
        claim += words + after
    row = {"document": chunks, "question": question, "claim": claim, "supported": not spans}
    return row | {"spans": spans, "no_claim": no_claim}


def answers(pattern: str = "*") -> Iterator[Row]:
    """The answers of the files that match, those to one source together."""
    for path in sorted((FOLDER / "answers").glob(pattern)):
        text = path.read_text("utf-8")
        if path.suffix == ".jsonl":
            yield from map(json.loads, text.splitlines())
            continue
        for block in re.split(r"(?m)^=== ", text)[1:]:
            chunks, question = [], None
            for kind, words in re.findall(r"(?ms)^([SQA]): ?(.*?)(?=^[SQA]:|\Z)", block):
                if kind == "S":
                    chunks.append(words.strip())
                elif kind == "Q":
                    question = words.strip() or None
                else:
                    yield answer_row(chunks, question, words.strip())


def pairs(pattern: str = "*") -> Iterator[tuple[str, str, str]]:
    """Premises, hypotheses and labels."""
    for path in sorted((FOLDER / "pairs").glob(pattern)):
        premise = ""
        for kind, words in re.findall(r"(?m)^([PENCX]): (.+)$", path.read_text("utf-8")):
            if kind == "P":
                premise = words
            else:
                yield premise, words, _LABELS[kind]
