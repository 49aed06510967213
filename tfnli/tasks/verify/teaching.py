"""Labelled answers as training pairs: the readings that `verify` would make, with their marks."""

import itertools
import random
import re
from collections.abc import Iterable, Iterator, Sequence

from tfnli.data import Pair, TextRow
from tfnli.tasks.verify import marks
from tfnli.tasks.verify.evidence import Sources, as_premise
from tfnli.tasks.verify.layout import Unit, read_units
from tfnli.tasks.verify.limits import checked, chunks_of
from tfnli.tasks.verify.marks import Mark
from tfnli.tasks.verify.readings import ROOM, Answer, Part, Reading
from tfnli.tasks.verify.sizes import size_of

_BY_KIND: dict[str | None, int] = {
    "contradicted": marks.CONTRADICTED,
    "unsupported": marks.UNSUPPORTED,
}
_MOST_TOGETHER = 170  # pieces of answers that share one reading
_STOP = re.compile(rf"[{marks.STOPS}]+(?=\s|$)")


def training_pairs(rows: Iterable[TextRow], *, together: int = 1, seed: int = 0) -> Iterator[Pair]:
    """The pairs for rows with `supported`, and maybe `spans` and `no_claim`.

    Args:
        together: up to so many answers to different questions may share one reading of their
            sources, which makes training several times as fast. Their rows must be neighbours.
    """
    generator = random.Random(seed)
    for chunks, group in itertools.groupby(checked(rows), lambda row: chunks_of(row.texts[0])):
        sources = Sources(chunks)
        asked = [(row.question, pair) for row in group for pair in _pairs(row, sources)]
        if together > 1:
            generator.shuffle(asked)
        asked.reverse()
        while asked:
            yield _shared(asked, generator.randint(min(2, together), together), sources.size)


def _pairs(row: TextRow, sources: Sources) -> Iterator[Pair]:
    answer = Answer(sources, row.texts[1], row.question or "")
    units = read_units(answer.text)
    readings = list(answer.readings(units))
    is_located = row.supported or bool(row.spans)
    if not is_located and len(readings) > 1:  # nobody has said which reading is the false one
        readings = [_whole(answer, units)]
    for reading in readings:
        if is_located:
            own = list(_marks(reading, row))
        else:
            own = [
                Mark(start, end, marks.ANY, 1, marks.WRONG) for start, end, _ in reading.judged()
            ]
        own += blameless_stops(reading.hypothesis, own)
        yield _pair(reading.premise, reading.hypothesis, own, row.place)


def blameless_stops(hypothesis: str, own: Sequence[Mark]) -> list[Mark]:
    """Marks that take the stops out of wrong spans, or one would carry its sentence's blame."""
    return [
        mark._replace(start=stop.start(), end=stop.end(), allowed=marks.FINE)
        for mark in own
        if mark.allowed & marks.WRONG
        for stop in _STOP.finditer(hypothesis, mark.start, mark.end + 1)
        if stop.start() < mark.end
    ]


def _whole(answer: Answer, units: Sequence[Unit]) -> Reading:
    parts = [Part(answer.opening()), *(part for unit in units for part in answer.parts(unit))]
    room = max(ROOM - sum(size_of(part.text) for part in parts), ROOM // 4)
    topics = [answer.text[unit.start : unit.end] for unit in units]
    return Reading(as_premise(answer.sources.choose(topics, room)), tuple(parts), tuple(units))


def _marks(reading: Reading, row: TextRow) -> Iterator[Mark]:
    """Each unit is a sentence, false if a wrong span touches it."""
    wrong = [(s.start, s.end, _BY_KIND.get(s.kind, marks.WRONG)) for s in row.spans or ()]
    idle = [(span.start, span.end, marks.NO_CLAIM) for span in row.no_claim or ()]
    ordinary = marks.FINE if row.no_claim is None else marks.SUPPORTED
    judged = list(reading.judged())
    for number, unit in enumerate(reading.units, 1):
        kinds = {kind for start, end, kind in wrong if start < unit.end and end > unit.start}
        needed = marks.CONTRADICTED if marks.CONTRADICTED in kinds else marks.WRONG if kinds else 0
        for left, right, origin in judged:
            if not unit.start <= origin < unit.end:
                continue
            yield Mark(left, right, ordinary, number, needed)
            for start, end, allowed in (*idle, *wrong):
                start, end = max(start - origin + left, left), min(end - origin + left, right)
                if start < end:
                    yield Mark(start, end, allowed, number, needed)


def _shared(asked: list[tuple[str | None, Pair]], most: int, sources_size: int) -> Pair:
    """Take the last pair, and others with the same premise while there is room."""
    question, first = asked.pop()
    questions, hypothesis, own = {question}, first.hypothesis, marks.marks_of(first)
    room = min(ROOM - sources_size, _MOST_TOGETHER)
    for index in reversed(range(len(asked) if most > 1 else 0)):
        question, pair = asked[index]
        # Two answers to one question would give each other away.
        if question in questions or pair.premise != first.premise or len(questions) == most:
            continue
        if size_of(hypothesis) + size_of(pair.hypothesis) <= room:
            shift, count = len(hypothesis), max(mark.sentence for mark in own)
            own += [
                Mark(start + shift, end + shift, allowed, sentence + count, needed)
                for start, end, allowed, sentence, needed, _ in marks.marks_of(pair)
            ]
            hypothesis += pair.hypothesis
            questions.add(question)
            del asked[index]
    return _pair(first.premise, hypothesis, own, first.place)


def _pair(premise: str, hypothesis: str, own: Sequence[Mark], place: str) -> Pair:
    label = "non-entailment" if any(mark.needed for mark in own) else "entailment"
    return Pair(premise, hypothesis, label, {marks.MARKS_FIELD: list(own)}, place)
