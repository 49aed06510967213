"""Gather a run's pairs: the user's, those that stand for texts and claims, and augmentation's."""

import contextlib
import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tfnli import data
from tfnli.data import Pair
from tfnli.errors import UserError, named
from tfnli.models.locate import MODEL_FILE, PRESET_FILE, Source, locate
from tfnli.storage import read_json
from tfnli.tasks import teaching, verify
from tfnli.tasks.classification import Question
from tfnli.training.config import TrainingConfig
from tfnli.training.spool import Spool


class Sets(NamedTuple):
    """The pairs of "train" and perhaps "eval", and what tasks keep with the trained model."""

    pairs: dict[str, Spool]
    tasks: dict[str, Any]


@contextlib.contextmanager
def read_sets(config: TrainingConfig) -> Iterator[Sets]:
    """Read every source once."""
    options, seed = config.read_options, config.optimization.seed
    sources = {"train": ([config.train_data, *config.more_train_data], config.max_train_pairs)}
    if config.eval_data:
        sources["eval"] = [config.eval_data, *config.more_eval_data], config.max_eval_pairs
    sets, question = Sets({}, {}), None
    with contextlib.ExitStack() as stack:
        for name, (names, limit) in sources.items():
            streams: list[Iterable[Pair]] = []
            texts: list[data.TextRow] = []  # held, since their pairs depend on all their labels
            for source in names:
                match data.row_kind(source, options):
                    case "pairs":
                        streams.append(data.stream_labelled(source, options, limit=limit))
                    case "claims":
                        claims = data.stream_labelled_claims(source, options, limit=limit)
                        streams.append(verify.training_pairs(claims))
                    case "texts":
                        texts += data.stream_labelled_texts(source, options, limit=limit)
            if texts and name == "train":
                question = _question(config, texts)
                sets.tasks["classify"] = question.to_json()
                streams.append(
                    teaching.training_pairs(texts, question, seed=seed, negatives=config.negatives)
                )
            elif texts:
                question = question or _question(config, texts)
                streams.append(teaching.eval_pairs(texts, question, seed=seed))
            spool = Spool(itertools.chain.from_iterable(streams))
            sets.pairs[name] = stack.enter_context(contextlib.closing(spool))
            if not spool:
                raise UserError(f"{names[0]} gives no pair to learn from. Give other rows.")
        for option in ("labels", "template", "none_label"):
            if getattr(config, option) and not question:
                raise UserError(
                    f"{named(option)} is for rows of `text` and `label`, and {config.train_data} "
                    f"has none. Leave it out, or name such a column with {named('text_column')}."
                )
        if config.robustness.augment:
            sets.pairs["train"].add_augmented(_augmented(config, sets.pairs["train"]))
        yield sets


def _question(config: TrainingConfig, texts: list[data.TextRow]) -> Question:
    """It builds on that of the run which is resumed, or which is the start."""
    resumes = any(config.folder.glob("last.*")) and (config.folder / MODEL_FILE).exists()
    start = config.output_dir if resumes else config.model
    stored = _stored_tasks(locate(start)).get("classify") if start else None
    return teaching.question_for(
        texts,
        Question(**stored) if stored else None,
        labels=config.labels,
        template=config.template,
        none_label=config.none_label,
    )


def _stored_tasks(source: Source) -> dict[str, Any]:
    """What `NLIClassifier.tasks` will be, without TensorFlow."""
    if name := {"run": MODEL_FILE, "preset": PRESET_FILE}.get(source.kind):
        return read_json(source.folder / name).get("tasks", {})
    if source.kind == "keras":
        # Loading the model says what is wrong with a damaged file.
        with contextlib.suppress(zipfile.BadZipFile, OSError, KeyError, ValueError):
            config = json.loads(zipfile.Path(source.folder, "config.json").read_bytes())
            return json.loads(config["config"]["tasks"])
    return {}


def _augmented(config: TrainingConfig, given: Spool) -> list[Pair]:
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
