"""Training: input pipeline, devices, the update, checkpoints and the loop."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfnli.data import Pair, read_labelled
from tfnli.runtime import import_tensorflow
from tfnli.training import run_directory
from tfnli.training.config import Optimization, TrainingConfig

if TYPE_CHECKING:
    from tfnli.training.checkpoints import Progress

__all__ = ["Optimization", "TrainingConfig", "train"]


def train(config: TrainingConfig) -> "Progress":
    """Train, or resume, the run in `config.output_dir`."""
    # Faults in the data and the folder are found before TensorFlow's slow import.
    options = config.read_options
    sets: dict[str, Sequence[Pair]] = {
        "train": read_labelled(config.train_data, options, limit=config.max_train_pairs)
    }
    if config.eval_data:
        sets["eval"] = read_labelled(config.eval_data, options, limit=config.max_eval_pairs)
    with run_directory.locked(Path(config.output_dir).expanduser()):
        import_tensorflow()
        from tfnli.training.run import run

        return run(config, sets)
