"""Gather a run's pairs: the user's, and those that augmentation makes of their sentences."""

import contextlib
from collections.abc import Iterator

from tfnli.data import Pair, read_pairs, stream_labelled
from tfnli.errors import UserError
from tfnli.training.config import TrainingConfig
from tfnli.training.spool import Spool


@contextlib.contextmanager
def read_sets(config: TrainingConfig) -> Iterator[dict[str, Spool]]:
    """The sets "train" and, with `eval_data`, "eval"."""
    sources = {"train": ([config.train_data, *config.more_train_data], config.max_train_pairs)}
    if config.eval_data:
        sources["eval"] = [config.eval_data, *config.more_eval_data], config.max_eval_pairs
    with contextlib.ExitStack() as stack:
        sets = {}
        for name, (names, limit) in sources.items():
            streams = (stream_labelled(n, config.read_options, limit=limit) for n in names)
            spool = Spool(pair for stream in streams for pair in stream)
            sets[name] = stack.enter_context(contextlib.closing(spool))
        if config.robustness.augment:
            sets["train"].add_augmented(_augmented(config, sets["train"]))
        yield sets


def _augmented(config: TrainingConfig, given: Spool) -> list[Pair]:
    from tfnli.augmentation import augment

    settings = config.robustness
    if not any(pair.label == "entailment" for pair in given):
        raise UserError(
            f"--augment makes pairs that are or are not an entailment, and {config.train_data} has "
            "no such label. Give --augment=0, or name your labels with --label_names."
        )
    others = (p for name in settings.augment_from for p in read_pairs(name, config.read_options))
    sources = others if settings.augment_from else iter(given)
    seed = config.optimization.seed
    return augment(sources, settings.augment, seed=seed, constructions=settings.constructions)
