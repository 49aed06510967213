"""The learning rate's course."""

import math


def rate_factor(
    step: int, total_steps: int, *, warmup: float, decay: str, setbacks: int = 0
) -> float:
    """The share of the peak rate for the update that follows `step` finished ones.

    `setbacks` is the number of evaluations so far that brought no gain.
    """
    warmup_steps = int(warmup * total_steps)
    if step < warmup_steps:
        return (step + 1) / warmup_steps
    progress = (step - warmup_steps) / (total_steps - warmup_steps)
    factors = {
        "linear": 1 - progress,
        "cosine": (1 + math.cos(math.pi * progress)) / 2,
        "plateau": 0.5**setbacks,
        "none": 1,
    }
    return factors[decay]
