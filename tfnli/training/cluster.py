"""This process's place among the workers that TF_CONFIG lists. Importable without TensorFlow."""

import json
import os
from dataclasses import dataclass

from tfnli.errors import UserError


@dataclass(frozen=True)
class Worker:
    """One of `count` workers. The first is the chief, which alone writes the run directory."""

    index: int
    count: int

    @property
    def is_chief(self) -> bool:
        """Whether this worker writes."""
        return self.index == 0


ALONE = Worker(0, 1)


class LostWorkerError(RuntimeError):
    """Another worker has gone. TensorFlow cannot form the cluster again in the same process."""


def this_worker() -> Worker:
    """Read TF_CONFIG."""
    text = os.environ.get("TF_CONFIG", "").strip()
    try:
        config = json.loads(text or "{}")
        if not config.get("cluster"):
            return ALONE
        jobs = ("chief", "worker")
        tasks = [(job, i) for job in jobs for i in range(len(config["cluster"].get(job, [])))]
        return Worker(
            tasks.index((config["task"]["type"], int(config["task"]["index"]))), len(tasks)
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(
            f"TF_CONFIG={text} does not make this process a worker of its cluster. Write it as "
            '{"cluster": {"worker": ["host0:2222", "host1:2222"]}, '
            '"task": {"type": "worker", "index": 0}}'
        ) from None
