"""`tfnli train`."""

import logging
import os
import sys
from typing import NoReturn

from absl import flags as absl_flags

from tfnli.cli.data_flags import define_data_flags, read_options
from tfnli.cli.option_flags import define_options, option_values
from tfnli.errors import UserError
from tfnli.models.config import Architecture
from tfnli.training import Optimization, Robustness, TrainingConfig, train
from tfnli.training.cluster import LostWorkerError

logger = logging.getLogger(__name__)

_MAX_RESTARTS = 20


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    for options in (TrainingConfig, Architecture, Optimization, Robustness):
        define_options(flags, options)
    define_data_flags(flags, any_kind=True)


def make_config(flags: absl_flags.FlagValues) -> TrainingConfig:
    """The frozen, checked form of the flags."""
    return TrainingConfig(
        **option_values(flags, TrainingConfig),
        architecture=Architecture(**option_values(flags, Architecture)),
        optimization=Optimization(**option_values(flags, Optimization)),
        robustness=Robustness(**option_values(flags, Robustness)),
        read_options=read_options(flags),
    )


def run(flags: absl_flags.FlagValues) -> None:
    """Train, and print where the run stands."""
    config = make_config(flags)
    try:
        progress = train(config)
    except LostWorkerError:
        _start_again(config)
    print(f"run directory: {config.output_dir} ({progress.step} steps)")
    if progress.best:
        first, best = progress.evaluations[0], progress.best
        if first["step"] == 0:
            print(f"eval accuracy before: {first['accuracy']:.1%}")
        print(f"eval accuracy after:  {best['accuracy']:.1%} (the best, at step {best['step']})")


def _start_again(config: TrainingConfig) -> NoReturn:
    """Replace this process by a new one, which waits for the other workers and resumes."""
    restarts = int(os.environ.get("TFNLI_RESTARTS", "0"))
    if restarts >= _MAX_RESTARTS or "-" in config.sources:
        raise UserError("lost another worker. Start all workers again: the run will resume.")
    logger.warning("lost another worker; starting again from the last checkpoint")
    os.environ["TFNLI_RESTARTS"] = str(restarts + 1)
    sys.stdout.flush()
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
