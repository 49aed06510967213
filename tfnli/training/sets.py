"""Gather a run's pairs: the user's, those that stand for texts and answers, and those it adds."""

import collections
import dataclasses
import itertools
import json
import logging
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfnli import data
from tfnli.data import Pair, TextRow
from tfnli.errors import UserError, named
from tfnli.spool import Spool
from tfnli.tasks import teaching, verify
from tfnli.tasks.classification import Question
from tfnli.tasks.verify.limits import checked
from tfnli.tasks.verify.marks import MARKS_FIELD
from tfnli.training.config import TrainingConfig

logger = logging.getLogger(__name__)

_OWN_ANSWERS = Path(__file__).with_name("answers")
_REPLAY_WITH_ANSWERS, _REPLAY_WITH_PAIRS = 1.0, 0.25
_MOST_REPLAYS = 4  # of one answer in an epoch
_SOURCES_FOR_EACH_HELD_OUT, _ENOUGH_HELD_OUT = 5, 200


@dataclass
class Rows:
    """The training data or the eval data, by kind."""

    pairs: Spool[Pair] = field(default_factory=Spool)
    answers: Spool[TextRow] = field(default_factory=Spool)
    texts: Spool[TextRow] = field(default_factory=Spool)


@dataclass
class Sets:
    """What a run learns from, and what it is scored on.

    Attributes:
        train: the user's pairs, `num_given` of them, then augmented and replayed ones.
        answers: the user's answers that are not trained on. They calibrate a word output.
        own_answers: tfnli's, which steady that, and show what the run has done to `verify`.
        tasks: what the trained model keeps of its data.
    """

    train: Spool[Pair]
    num_given: int
    eval_pairs: Spool[Pair] = field(default_factory=Spool)
    answers: list[TextRow] = field(default_factory=list)
    own_answers: list[TextRow] = field(default_factory=list)
    tasks: dict[str, Any] = field(default_factory=dict)

    def given(self) -> Iterator[Pair]:
        """The pairs that come from the user's own rows."""
        return itertools.islice(self.train, self.num_given)


def read_rows(config: TrainingConfig) -> dict[str, Rows]:
    """Read every source once, into "train" and "eval"."""
    options, rows = config.read_options, {"train": Rows(), "eval": Rows()}
    for part, sources, limit in (
        (rows["train"], [config.train_data, *config.more_train_data], config.max_train_pairs),
        (rows["eval"], [config.eval_data, *config.more_eval_data], config.max_eval_pairs),
    ):
        for source in filter(None, sources):
            match data.row_kind(source, options):
                case "pairs":
                    part.pairs.extend(_bare(data.stream_labelled(source, options, limit=limit)))
                case "claims":
                    claims = data.stream_labelled_claims(source, options, limit=limit)
                    part.answers.extend(_bare(checked(claims)))
                case "texts":
                    texts = data.stream_labelled_texts(source, options, limit=limit)
                    part.texts.extend(_bare(texts))
    for option in ("labels", "template", "none_label"):
        if getattr(config, option) and not any(part.texts for part in rows.values()):
            raise UserError(
                f"{named(option)} is for rows of `text` and `label`, and {config.train_data} "
                f"has none. Leave it out, or name such a column with {named('text_column')}."
            )
    return rows


def _bare(rows: Iterable[Any]) -> Iterator[Any]:
    """Without the user's other columns."""
    for row in rows:
        own = {name: value for name, value in row.fields.items() if name.startswith("tfnli_")}
        yield dataclasses.replace(row, fields=own)


def make_sets(
    config: TrainingConfig, rows: Mapping[str, Rows], tasks: Mapping[str, Any], *, verifies: bool
) -> Sets:
    """Turn `rows` into pairs, which uses them up.

    Args:
        tasks: those of the model that the run starts from or resumes.
        verifies: the model that is trained has a word output.
    """
    train, held_out, seed = rows["train"], rows["eval"], config.optimization.seed
    # Pairs that bring marks of their own are a whole recipe, to which nothing is added.
    replays = verifies and config.model and not any(MARKS_FIELD in p.fields for p in train.pairs)
    sets = Sets(train.pairs, 0, held_out.pairs, list(held_out.answers))

    unseen = _sources_to_hold_out(train.answers, seed) if verifies and not sets.answers else set()
    sets.answers += [row for row in train.answers if row.texts[0] in unseen]
    sets.train.extend(verify.training_pairs(r for r in train.answers if r.texts[0] not in unseen))
    if unseen:
        counts = len(sets.answers), len(train.answers)
        logger.info("%d of %d answers are held out, to calibrate the word output", *counts)

    if train.texts or held_out.texts:
        options = {name: getattr(config, name) for name in ("labels", "template", "none_label")}
        texts = train.texts or held_out.texts
        question = teaching.question_for(texts, Question.stored_in(tasks), **options)
        if train.texts:
            sets.tasks["classify"] = question.to_json()
            negatives = config.negatives
            sets.train.extend(
                teaching.training_pairs(texts, question, seed=seed, negatives=negatives)
            )
        if held_out.texts:
            sets.eval_pairs.extend(teaching.eval_pairs(held_out.texts, question, seed=seed))
    if not sets.train or (config.eval_data and not (sets.eval_pairs or held_out.answers)):
        source = config.eval_data if sets.train else config.train_data
        raise UserError(f"{source} gives no pair to learn from. Give other rows.")

    sets.num_given = len(sets.train)
    if config.robustness.augment:
        sets.train.extend(_bare(_augmented(config, sets.train)))
    share = config.robustness.replay
    if share is None:
        share = _REPLAY_WITH_ANSWERS if train.answers else _REPLAY_WITH_PAIRS
    if replays and share:
        sets.train.extend(_replayed(share * sum(map(_size, sets.train)), seed))
        sets.own_answers = _own_answers("held_out")
    return sets


def _sources_to_hold_out(answers: Iterable[TextRow], seed: int) -> set[Any]:
    """A fifth of the documents, since answers to one document give each other away."""
    counts = collections.Counter(row.texts[0] for row in answers)
    drawn = random.Random(seed).sample(list(counts), len(counts) // _SOURCES_FOR_EACH_HELD_OUT)
    before = itertools.accumulate((counts[source] for source in drawn), initial=0)
    return {source for source, held in zip(drawn, before, strict=False) if held < _ENOUGH_HELD_OUT}


def _own_answers(name: str) -> list[TextRow]:
    lines = (_OWN_ANSWERS / f"{name}.jsonl").read_text("utf-8").splitlines()
    return verify.labelled_claims(map(json.loads, lines))


def _replayed(size: float, seed: int) -> Iterator[Pair]:
    """About `size` characters of answers like those that the presets learned from."""
    pairs = list(verify.training_pairs(_own_answers("replayed"), together=3, seed=seed))
    random.Random(seed).shuffle(pairs)
    for pair in pairs * _MOST_REPLAYS:
        yield pair
        size -= _size(pair)
        if size <= 0:
            return


def _size(pair: Pair) -> int:
    return len(pair.premise) + len(pair.hypothesis)


def _augmented(config: TrainingConfig, given: Spool[Pair]) -> list[Pair]:
    from tfnli.augmentation import augment

    settings = config.robustness
    if not any(pair.label == "entailment" for pair in given):
        raise UserError(
            f"{named('augment')} makes pairs that are or are not an entailment, and "
            f"{config.train_data} has no such label. Give {named('augment', 0)}, or name your "
            f"labels with {named('label_names')}."
        )
    others = (data.read_pairs(name, config.read_options) for name in settings.augment_from)
    sources = itertools.chain.from_iterable(others) if settings.augment_from else iter(given)
    seed = config.optimization.seed
    return augment(sources, settings.augment, seed=seed, constructions=settings.constructions)
