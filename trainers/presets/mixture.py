"""The pairs that the presets are trained on, drawn from the public sets and from augmentation."""

import collections
import gzip
import json
import random
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tfnli
from tfnli.augmentation import augment
from tfnli.data import Pair

Row = dict[str, Any]

# The sentences that augmentation works on: the first pairs of each file.
_SENTENCES = {
    "mnli/train": 5000,
    "snli/train": 2000,
    "grounding/vitaminc_train": 4000,
    "grounding/fever_train": 3000,
}
_LEAD_INS = ("According to the passage, ", "Based on the text, ", "The document says that ")
_TEMPLATES = ("This text is about {}.", "This text is about {}.", "This example is about {}.")
_SUBJECTS = (
    *("politics", "sports", "business", "technology", "entertainment", "science", "health"),
    *("crime", "history", "music", "geography", "religion"),
)
TOPIC_TEACHER = "hf://MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"


def read(folder: Path, name: str) -> list[Row]:
    """The rows of one of the public files."""
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


class Mixture:
    """Each public method is an endless or long stream of one kind of pair."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed, self._random = folder, seed, random.Random(seed)

    def draw(self, counts: Mapping[str, int]) -> list[Row]:
        """So many pairs of each kind, shuffled, each with its `source`."""
        rows = []
        for kind, count in counts.items():
            stream = getattr(self, kind)(count)
            rows += [{**_pair(*next(stream)), "source": kind} for _ in range(count)]
        self._random.shuffle(rows)
        return rows

    def syntax(self, count: int) -> Iterator[tuple[str, str, str]]:
        for pair in self._augmented("syntax", int(1.1 * count)):
            # People mean "did not think X" as a denial, which is what `commitment` teaches.
            if " did not think " not in pair.premise:
                yield pair.premise, pair.hypothesis, pair.label

    def meaning(self, count: int) -> Iterator[tuple[str, str, str]]:
        return ((p.premise, p.hypothesis, p.label) for p in self._augmented("meaning", count))

    def documents(self, count: int) -> Iterator[tuple[str, str, str]]:
        return ((p.premise, p.hypothesis, p.label) for p in self._augmented("documents", count))

    def edits_in_context(self, count: int) -> Iterator[tuple[str, str, str]]:
        """An edited sentence against its original, which stands among other sentences."""
        others = self._short("grounding/fever_train", 30)
        for pair in self._augmented("word_order,reworded,arguments", count, offset=1):
            yield self._among(pair.premise, others), pair.hypothesis, pair.label

    def mnli(self, _: int) -> Iterator[tuple[str, str, str]]:
        return map(_texts, self._short("mnli/train", 45))

    def snli(self, _: int) -> Iterator[tuple[str, str, str]]:
        """Without its contradictions, many of which are only unrelated."""
        return map(_texts, self._short("snli/train", 30, lambda r: r["label"] != "contradiction"))

    def help(self, _: int) -> Iterator[tuple[str, str, str]]:
        for premise, hypothesis, label in map(_texts, self._short("reasoning/help", 14)):
            yield premise.replace("~", " "), hypothesis.replace("~", " "), label

    def temporal(self, _: int) -> Iterator[tuple[str, str, str]]:
        return map(_texts, self._short("reasoning/temporal", 30))

    def conjnli(self, _: int) -> Iterator[tuple[str, str, str]]:
        return map(_texts, self._short("reasoning/conjnli_train", 20))

    def infotabs(self, _: int) -> Iterator[tuple[str, str, str]]:
        return map(_texts, self._short("grounding/infotabs_train", 45))

    def fm2(self, _: int) -> Iterator[tuple[str, str, str]]:
        return map(_texts, self._short("grounding/fm2_train", 45))

    def vitaminc(self, _: int) -> Iterator[tuple[str, str, str]]:
        for premise, hypothesis, label in map(_texts, self._short("grounding/vitaminc_train", 35)):
            if self._random.random() < 0.1:
                hypothesis = self._random.choice(_LEAD_INS) + hypothesis
            yield premise, hypothesis, label

    def passages(self, _: int) -> Iterator[tuple[str, str, str]]:
        """Several sentences of evidence, and one claim or two."""
        rows = self._short("grounding/vitaminc_train", 28)
        true = [row for row in rows[::-1] if row["label"] == "entailment"]
        for row, other in zip(rows, true, strict=False):
            if row["page"] == other["page"]:
                continue
            claims = [row["hypothesis"], other["hypothesis"]][: self._random.choice([1, 1, 2])]
            evidence = self._random.sample([row["premise"], other["premise"]], 2)
            self._random.shuffle(claims)
            yield self._among(" ".join(evidence), rows, 1), " ".join(claims), row["label"]

    def factcg(self, _: int) -> Iterator[tuple[str, str, str]]:
        rows = read(self._folder, "grounding/factcg_doc_train")
        for row in self._random.sample(rows, len(rows)):
            if len(row["document"].split()) <= 150:
                yield row["document"], row["claim"], _label(row["supported"])

    def topics(self, _: int) -> Iterator[tuple[str, str, str]]:
        """Not DBpedia or CLINC, on which few-shot training is measured."""
        names = ("banking77", "banking77", "snips", "goemotions")
        sets = [read(self._folder, f"topics/{name}_train") for name in names]
        while True:
            row, other = self._random.sample(self._random.choice(sets), 2)
            if "neutral" != row["label"] != other["label"] != "neutral":
                template = self._random.choice(_TEMPLATES)
                for source in (row, other):
                    yield row["text"], template.format(source["label"]), _label(source is row)

    def subjects(self, _: int) -> Iterator[tuple[str, str, str]]:
        """News and encyclopaedia text under broad subjects, labelled by a zero-shot model."""
        news = [row["document"] for row in read(self._folder, "grounding/factcg_doc_train")]
        articles = [row["premise"] for row in self._short("grounding/fever_train", 35)]
        teacher, seen = tfnli.load(TOPIC_TEACHER), collections.Counter[str]()
        for both in zip(dict.fromkeys(news), dict.fromkeys(articles), strict=False):
            for text in (" ".join(text.split()[:30]) for text in both):
                scores = teacher.classify(text, _SUBJECTS).probabilities
                best, *rest = sorted(scores, key=scores.__getitem__, reverse=True)
                if scores[best] > 0.6 and seen[best] <= 5 + seen.total() / 4:
                    seen[best] += 1
                    template = self._random.choice(_TEMPLATES)
                    for subject in (best, self._random.choice(rest[2:])):
                        yield text, template.format(subject), _label(subject == best)

    def _augmented(self, constructions: str, count: int, offset: int = 0) -> list[Pair]:
        sources = (
            Pair(*_texts(row))
            for name, most in _SENTENCES.items()
            for row in read(self._folder, name)[:most]
        )
        return augment(sources, count, seed=self._seed + offset, constructions=constructions)

    def _short(self, name: str, words: int, keep: Callable[[Row], bool] = bool) -> list[Row]:
        """The rows whose premise has at most so many words, shuffled. Long ones train slowly."""
        rows = [r for r in read(self._folder, name) if len(r["premise"].split()) <= words]
        return list(filter(keep, self._random.sample(rows, len(rows))))

    def _among(self, text: str, others: list[Row], count: int = 2) -> str:
        sentences = [text, *(row["premise"] for row in self._random.sample(others, count))]
        return " ".join(self._random.sample(sentences, len(sentences)))


def _texts(row: Row) -> tuple[str, str, str]:
    return row["premise"], row["hypothesis"], row["label"]


def _pair(premise: str, hypothesis: str, label: str) -> Row:
    return {"premise": premise, "hypothesis": hypothesis, "label": label}


def _label(entailed: bool) -> str:
    return "entailment" if entailed else "non-entailment"
