"""The pairs that the presets are trained on: public sets, augmentation and our own examples."""

import functools
import itertools
import math
import random
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import distillation
import retelling
import spacy
import teacher
import twins
import written
from public import ragtruth, read
from written import Row

from tfnli.augmentation import augment
from tfnli.data import Pair
from tfnli.models.losses import SOFT_LABEL_FIELD
from tfnli.tasks.verify import labelled_claims, training_pairs
from tfnli.tasks.verify.evidence import terms
from tfnli.tasks.verify.layout import read_units
from tfnli.tasks.verify.marks import ANY, MARKS_FIELD, Mark, marks_of
from tfnli.tasks.verify.markup import plain
from tfnli.tasks.verify.teaching import blameless_stops

Stream = Iterator[Pair]
T = TypeVar("T")

# The sentences that augmentation works on: so many pairs of each file.
_SENTENCES = {
    "mnli/train": 1500,
    "snli/train": 700,
    "grounding/vitaminc_train": 800,
    "grounding/fever_train": 600,
}
_TEMPLATES = ("This text is about {}.", "This text is about {}.", "This example is about {}.")
_ANSWERS_TOGETHER = 5
_EVERYDAY_WORDS = 40  # of a premise. Longer ones teach no more, and take longer
_SHORT_ANSWER_WORDS, _LONE_SENTENCE_WORDS = 10, 8
_SHORT_PROSE = re.compile(r"[A-Z][^\n|{}~\[]{60,360}\.")
# The parts of the pairs whose words `robust-base` judges. It is no better on RAGTruth's answers.
_DISTILLED = {"shaken": 45, "retold": 22, "earlier_answers": 15, "lone_sentences": 5}
_DISTILLED |= {"vitaminc": 24, "infotabs": 5, "fm2": 3, "factcg": 3}
_TEACHER_SHARE, _TEACHER_TEMPERATURE = 0.6, 1.5


class Mixture:
    """Each public method is a stream of at least `count` pairs of one kind.

    Rounds, from 1, take the public sets' thirds in turn. Each begins with its own written files.
    """

    def __init__(self, folder: Path, cache: Path, round_: int) -> None:
        self._folder, self._cache = folder, cache
        self._round, self._random = round_, random.Random(round_)

    def draw(self, counts: Mapping[str, int]) -> list[Row]:
        """So many pairs of each kind, shuffled, each with its `source`."""
        rows = []
        for kind, count in counts.items():
            stream = getattr(self, kind)(count)
            for pair in (next(stream) for _ in range(count)):
                texts = {"premise": pair.premise, "hypothesis": pair.hypothesis}
                rows.append({**texts, "label": pair.label, **pair.fields, "source": kind})
        self._random.shuffle(rows)
        return rows

    # Pairs

    def syntax(self, count: int) -> Stream:
        # People mean "did not think X" as a denial, which is what `commitment` teaches.
        pairs = self._augmented("syntax", int(1.1 * count))
        return (pair for pair in pairs if " did not think " not in pair.premise)

    def meaning(self, count: int) -> Stream:
        return iter(self._augmented("meaning", count))

    def written_pairs(self, _: int) -> Stream:
        for pattern in self._written_files():
            yield from self._shuffled([Pair(*pair) for pair in written.pairs(pattern)])

    def earlier_pairs(self, _: int) -> Stream:
        """For a round that is too short to get past its own files."""
        return iter(self._shuffled([Pair(*p) for p in written.pairs(f"[1-{self._round - 1}]_*")]))

    def taught(self, count: int) -> Stream:
        """MNLI and SNLI, each label blended with the teacher's answer."""
        return map(_taught, teacher.labelled(self._everyday[:count], self._cache))

    def mnli(self, count: int) -> Stream:
        """Other pairs of MNLI and SNLI, with their labels alone."""
        seen = count * ((self._round - 1) // 3)  # by earlier rounds that had this third
        return map(_pair, self._everyday[::-1][seen:])

    def help(self, _: int) -> Stream:
        for pair in map(_pair, self._short("reasoning/help", 14)):
            yield Pair(*(text.replace("~", " ") for text in pair.texts), pair.label)

    def temporal(self, _: int) -> Stream:
        return map(_pair, self._short("reasoning/temporal", 30))

    def conjnli(self, _: int) -> Stream:
        return map(_pair, self._short("reasoning/conjnli_train", 20))

    def topics(self, _: int) -> Stream:
        """Not DBpedia or CLINC, on which classification is measured."""
        names = ("banking77", "banking77", "snips", "goemotions")
        sets = [read(self._folder, f"topics/{name}_train") for name in names]
        while True:
            row, other = self._random.sample(self._random.choice(sets), 2)
            if "neutral" != row["label"] != other["label"] != "neutral":
                template = self._random.choice(_TEMPLATES)
                for source in (row, other):
                    label = "entailment" if source is row else "non-entailment"
                    yield Pair(row["text"], template.format(source["label"]), label)

    def near_topics(self, _: int) -> Stream:
        """As `topics`, but the wrong label is the one of a few that shares most with the text."""
        rows = read(self._folder, "topics/banking77_train")
        labels = sorted({row["label"] for row in rows})
        for row in self._shuffled(rows):
            words = terms(f"{row['text']} {row['label']}")
            others = [label for label in self._random.sample(labels, 25) if label != row["label"]]
            nearest = max(others, key=lambda label: len(terms(label) & words))
            yield Pair(row["text"], _TEMPLATES[0].format(row["label"]), "entailment")
            yield Pair(row["text"], _TEMPLATES[0].format(nearest), "non-entailment")

    # Answers, as `verify` reads them

    def answers(self, _: int) -> Stream:
        """Each pass puts other answers together."""
        for pattern in self._written_files():
            if rows := list(written.answers(pattern)):
                yield from self._shuffled(list(self._readings(rows)))

    def answers_again(self, count: int) -> Stream:
        """For a round that is long enough to read its own files twice."""
        return self.answers(count)

    def earlier_answers(self, _: int) -> Stream:
        """As `earlier_pairs`."""
        rows = written.answers(f"[1-{self._round - 1}]_*")
        return iter(self._shuffled(list(self._readings(rows))))

    def shaken(self, count: int) -> Stream:
        """Earlier answers to sources that were changed by rule. Only a teacher can label them."""
        for pair in self.earlier_answers(count):
            premise = twins.shaken(self._random, pair.premise)
            if premise != pair.premise:
                marks = [Mark(mark.start, mark.end, ANY, 0, 0) for mark in marks_of(pair)]
                yield Pair(premise, pair.hypothesis, None, {MARKS_FIELD: marks})

    def distilled(self, count: int) -> Stream:
        """Several kinds, with the doubts of `robust-base` beside their marks."""
        pairs: list[Pair] = []
        for kind, parts in _DISTILLED.items():
            share = math.ceil(count * parts / sum(_DISTILLED.values()))
            pairs += itertools.islice(getattr(self, kind)(share), share)
        return distillation.with_doubts(pairs, self._cache.with_stem("doubts"))

    def padded(self, _: int) -> Stream:
        """Short answers, followed by their own sources: true text must not save a false one."""
        for row in self._shuffled(list(written.answers(f"[1-{self._round}]_*"))):
            source = " ".join(row["document"])
            if len(row["claim"].split()) <= _SHORT_ANSWER_WORDS and _SHORT_PROSE.fullmatch(source):
                copies = [source] * self._random.choice([1, 1, 2, 3])
                claim = row["claim"] + self._random.choice([" ", "\n\n"]) + " ".join(copies)
                yield next(self._readings([row | {"claim": claim}], together=1))

    def figures(self, _: int) -> Stream:
        while True:
            for make in (twins.prices, twins.limits, twins.limits):
                yield from self._readings(make(self._random))

    def news(self, _: int) -> Stream:
        rows = ragtruth(self._folder, "grounding/ragtruth_summary_train", held_out=False)
        rows += read(self._folder, "grounding/factcg_doc_train")[::8]
        articles = self._share(list(dict.fromkeys(row["document"][:2200] for row in rows)))
        for article in spacy.load("en_core_web_sm").pipe(articles, batch_size=4):
            sentences = [each for each in article.sents if 7 <= len(each) <= 32][:-1]
            for first in range(0, len(sentences) - 3, 4):
                passage = sentences[first : first + 4]
                yield from self._readings(twins.copied_news(self._random, passage))

    def retold(self, _: int) -> Stream:
        """Articles and web pages, summarised in their own words. Each pass makes other edits."""
        rows = ragtruth(self._folder, "grounding/ragtruth_summary_train", held_out=False)
        rows += read(self._folder, "grounding/factcg_doc_train")
        texts = list(dict.fromkeys(" ".join(row["document"].split()[:400]) for row in rows))
        passages = []
        for article in spacy.load("en_core_web_sm").pipe(self._shuffled(texts), batch_size=4):
            sentences = [each for each in article.sents if len(each) <= 50][:-1]
            while sentences:
                size = self._random.choice([3, 4, 4, 6])
                passage, sentences = sentences[:size], sentences[size:]
                if sum(map(retelling.is_plain, passage)) > 1:
                    passages.append(passage)
                    yield from self._readings([retelling.retold(self._random, passage)])
        for passage in itertools.cycle(passages):
            yield from self._readings([retelling.retold(self._random, passage)])

    def lone_sentences(self, _: int) -> Stream:
        """A sentence of a RAGTruth answer, with no question: a false one, and then a true one."""
        rows = ragtruth(self._folder, "grounding/ragtruth_qa_train", held_out=False)
        rows += 2 * ragtruth(self._folder, "grounding/ragtruth_summary_train", held_out=False)
        for row in self._shuffled([row for row in rows if row["spans"]]):
            sentences = self._shuffled(list(_sentences(row)))
            by_truth = {sentence["supported"]: sentence for sentence in sentences}
            if len(by_truth) == 2:
                yield from self._readings(by_truth.values(), together=1)

    def ragtruth_qa(self, _: int) -> Stream:
        return self._ragtruth("grounding/ragtruth_qa_train")

    def ragtruth_summaries(self, _: int) -> Stream:
        return self._ragtruth("grounding/ragtruth_summary_train")

    def vitaminc(self, _: int) -> Stream:
        """A third as plain pairs, and the rest as answers."""
        for index, row in enumerate(self._short("grounding/vitaminc_train", 35)):
            yield _as_answer(row) if index % 3 else _pair(row)

    def infotabs(self, _: int) -> Stream:
        return map(_as_answer, self._short("grounding/infotabs_train", 60))

    def fm2(self, _: int) -> Stream:
        return map(_as_answer, self._short("grounding/fm2_train", 45))

    def factcg(self, _: int) -> Stream:
        rows = read(self._folder, "grounding/factcg_doc_train")
        short = [row for row in rows if len(row["document"].split()) <= 170]
        return self._readings(self._share(short), together=1)

    def wice(self, _: int) -> Stream:
        rows = read(self._folder, "grounding/wice_train")
        return self._readings(self._shuffled(rows), together=1)

    def _ragtruth(self, name: str) -> Stream:
        """Readings with a wrong word and without, in turn."""
        rows = ragtruth(self._folder, name, held_out=False)
        pairs = self._readings(self._share(rows), together=1)
        true, false = itertools.tee(pairs)
        true = (pair for pair in true if pair.label == "entailment")
        false = (pair for pair in false if pair.label != "entailment")
        return itertools.chain.from_iterable(zip(true, itertools.cycle(false)))

    def _readings(self, rows: Iterable[Row], together: int = _ANSWERS_TOGETHER) -> Stream:
        seed = self._random.getrandbits(32)
        return training_pairs(labelled_claims(rows), together=together, seed=seed)

    def _augmented(self, constructions: str, count: int) -> list[Pair]:
        sources = (
            _pair(row)
            for name, most in _SENTENCES.items()
            for row in self._share(read(self._folder, name))[:most]
        )
        pairs = augment(sources, count, seed=self._round, constructions=constructions)
        return [Pair(*pair.texts, pair.label) for pair in pairs]

    @functools.cached_property
    def _everyday(self) -> list[Row]:
        """This round's third of MNLI, with a pair of SNLI for every five, in one fixed order."""
        mnli = read(self._folder, "mnli/train")
        rows = mnli + read(self._folder, "snli/train")[: len(mnli) // 5]
        rows = [row for row in rows if len(row["premise"].split()) <= _EVERYDAY_WORDS]
        random.Random(0).shuffle(rows)
        return rows[self._round % 3 :: 3]

    def _short(self, name: str, words: int) -> list[Row]:
        """The rows whose premise has at most so many words, shuffled. Long ones train slowly."""
        rows = read(self._folder, name)
        return self._share([row for row in rows if len(row["premise"].split()) <= words])

    def _share(self, rows: list[T]) -> list[T]:
        """This round's third of the rows, shuffled."""
        return self._shuffled(rows[self._round % 3 :: 3])

    def _shuffled(self, rows: list[T]) -> list[T]:
        return self._random.sample(rows, len(rows))

    def _written_files(self) -> Iterator[str]:
        """This round's own, and then, again and again, all up to it."""
        return itertools.chain([f"{self._round}_*"], itertools.repeat(f"[1-{self._round}]_*"))


def _pair(row: Row) -> Pair:
    return Pair(row["premise"], row["hypothesis"], row["label"])


def _sentences(row: Row) -> Iterator[Row]:
    """Each long sentence of an answer, as an answer."""
    for unit in read_units(row["claim"]):
        text = row["claim"][unit.start : unit.end]
        spans = [
            {"start": max(s["start"] - unit.start, 0), "end": min(s["end"], unit.end) - unit.start}
            for s in row["spans"]
            if s["start"] < unit.end and s["end"] > unit.start
        ]
        if len(text.split()) >= _LONE_SENTENCE_WORDS:
            yield {
                "document": row["document"],
                "claim": text,
                "supported": not spans,
                "spans": spans,
            }


def _taught(row: Row) -> Pair:
    softened = {label: p ** (1 / _TEACHER_TEMPERATURE) for label, p in row["teacher"].items()}
    blend = {label: _TEACHER_SHARE * p / sum(softened.values()) for label, p in softened.items()}
    blend[row["label"]] += 1 - _TEACHER_SHARE
    return Pair(row["premise"], row["hypothesis"], row["label"], {SOFT_LABEL_FIELD: blend})


def _as_answer(row: Row) -> Pair:
    """A claim in the form of an answer. Its label says that some word is wrong, but not which."""
    premise = " ".join(plain(line).removesuffix(".") + "." for line in row["premise"].split("\n"))
    pair = Pair(premise, f"A: {row['hypothesis']}", row["label"])
    marks = [mark._replace(start=len("A: ")) for mark in marks_of(pair)]
    marks += blameless_stops(pair.hypothesis, marks)
    return Pair(*pair.texts, pair.label, {MARKS_FIELD: marks})
