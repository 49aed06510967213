"""Training: input pipeline, devices, the update, checkpoints and the loop."""

import contextlib
from typing import TYPE_CHECKING

from tfnli.errors import UserError
from tfnli.models.locate import locate
from tfnli.runtime import import_tensorflow
from tfnli.training import run_directory
from tfnli.training.cluster import this_worker
from tfnli.training.config import Optimization, Robustness, TrainingConfig
from tfnli.training.sets import read_sets

if TYPE_CHECKING:
    from tfnli.training.checkpoints import Progress

__all__ = ["Optimization", "Robustness", "TrainingConfig", "train"]


def train(config: TrainingConfig) -> "Progress":
    """Train, or resume, the run in `config.output_dir`."""
    worker = this_worker()
    if config.preset_dir and locate(str(config.model)).kind != "checkpoint":
        raise UserError(
            f"--preset_dir needs a Hugging Face checkpoint, not --model={config.model}."
        )
    with contextlib.ExitStack() as stack:
        # Faults in the data and the folder are found before TensorFlow's slow import.
        sets = stack.enter_context(read_sets(config))
        if worker.is_chief:
            stack.enter_context(run_directory.locked(config.folder))
        import_tensorflow()
        from tfnli.training.run import run

        return run(config, sets, worker)
