"""Have a model read answers, until every word has a score."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfnli.tasks.scorer import SIGNATURE_NAME, WORDS_SIGNATURE_NAME, Scorer
from tfnli.tasks.verify.evidence import NO_EVIDENCE
from tfnli.tasks.verify.layout import Unit
from tfnli.tasks.verify.readings import ROOM, Answer, Reading

# Sizes are guessed. Where the model finds a reading too long, it is made again with less room.
_SHRINKING, _LEAST_ROOM = 0.7, 8


class Word(NamedTuple):
    """`answer[start:end]`, and its probabilities. `support` includes `no_claim`."""

    start: int
    end: int
    support: float
    contradiction: float = 0.0
    no_claim: float = 0.0
    was_read: bool = True


def readings_for(
    scorer: Scorer, answer: Answer, units: Sequence[Unit], room: int = ROOM
) -> list[Reading]:
    """The readings that suit this model."""
    if WORDS_SIGNATURE_NAME in scorer.signatures:
        return list(answer.readings(units, room))
    return list(answer.readings_by_sentence(units, room))


def score_words(
    scorer: Scorer, asked: Sequence[tuple[Answer, Sequence[Reading]]]
) -> list[list[Word]]:
    """Each answer's words, in order. For a model of pairs, a whole sentence is one word."""
    has_words = WORDS_SIGNATURE_NAME in scorer.signatures
    words: dict[int, list[Word]] = collections.defaultdict(list)
    waiting = [(index, reading) for index, (_, own) in enumerate(asked) for reading in own]
    room = ROOM
    while waiting:
        outputs = scorer.run_signature(
            WORDS_SIGNATURE_NAME if has_words else SIGNATURE_NAME,
            premise=[reading.premise for _, reading in waiting],
            hypothesis=[reading.hypothesis for _, reading in waiting],
        )
        room, too_long = int(room * _SHRINKING), []
        for (index, reading), output in zip(waiting, outputs, strict=True):
            if output["truncated"] and room >= _LEAST_ROOM:
                again = readings_for(scorer, asked[index][0], reading.units, room)
                too_long += [(index, shorter) for shorter in again]
            elif output["truncated"]:
                words[index] += [Word(u.start, u.end, 0.0, was_read=False) for u in reading.units]
            elif has_words:
                words[index] += _words(reading, output)
            else:
                words[index].append(_sentence(reading, output, scorer.labels))
        waiting = too_long
    return [sorted(words[index]) for index in range(len(asked))]


def in_characters(text: str, *byte_offsets: Any) -> list[np.ndarray]:
    """Each array of a model's offsets in `text`, which count bytes, as Python counts."""
    boundaries = np.cumsum([0, *(len(character.encode()) for character in text)])
    return [np.searchsorted(boundaries, offsets) for offsets in byte_offsets]


def _words(reading: Reading, output: Mapping[str, Any]) -> Iterator[Word]:
    starts, ends = in_characters(reading.hypothesis, output["word_starts"], output["word_ends"])
    for left, right, origin in reading.judged():
        for index in np.flatnonzero((starts < right) & (ends > left)):
            supported, _, contradicted, no_claim = map(float, output["word_probabilities"][index])
            start = origin + max(int(starts[index]), left) - left
            end = origin + min(int(ends[index]), right) - left
            if reading.premise == NO_EVIDENCE:  # only what asserts nothing can pass
                supported = contradicted = 0.0
            yield Word(start, end, min(supported + no_claim, 1.0), contradicted, no_claim)


def _sentence(reading: Reading, output: Mapping[str, Any], labels: Sequence[str]) -> Word:
    (unit,) = reading.units
    if reading.premise == NO_EVIDENCE:
        return Word(unit.start, unit.end, 0.0)
    by_label = dict(zip(labels, map(float, output["probabilities"]), strict=True))
    return Word(unit.start, unit.end, by_label["entailment"], by_label.get("contradiction", 0.0))
