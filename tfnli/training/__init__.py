"""Training: input pipeline, devices, the update, checkpoints and the loop."""

import contextlib
from typing import TYPE_CHECKING

from tfnli.data import stream_labelled
from tfnli.runtime import import_tensorflow
from tfnli.training import run_directory
from tfnli.training.cluster import this_worker
from tfnli.training.config import Optimization, TrainingConfig
from tfnli.training.spool import Spool

if TYPE_CHECKING:
    from tfnli.training.checkpoints import Progress

__all__ = ["Optimization", "TrainingConfig", "train"]


def train(config: TrainingConfig) -> "Progress":
    """Train, or resume, the run in `config.output_dir`."""
    worker = this_worker()
    sources = {"train": (config.train_data, config.max_train_pairs)}
    if config.eval_data:
        sources["eval"] = config.eval_data, config.max_eval_pairs
    with contextlib.ExitStack() as stack:
        # Faults in the data and the folder are found before TensorFlow's slow import.
        sets = {}
        for name, (source, limit) in sources.items():
            spool = Spool(stream_labelled(source, config.read_options, limit=limit))
            sets[name] = stack.enter_context(contextlib.closing(spool))
        if worker.is_chief:
            stack.enter_context(run_directory.locked(config.folder))
        import_tensorflow()
        from tfnli.training.run import run

        return run(config, sets, worker)
