"""The two dependency trees and the links between them: Figure 1 of the syntax paper."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import SubFigure

from tfnli.plots.insides import Insides

_WORDS_AT, _ARCS_FROM, _LINKS_TO = 1.0, 1.2, 0.8  # heights, mirrored for the hypothesis


def draw_graph(panel: SubFigure, insides: Insides) -> tuple[float, float]:
    """The premise above and the hypothesis below. Returns the size that it needs, in inches."""
    heads, relations, links = insides.graph()
    axes, xs, top = panel.subplots(), np.zeros(len(heads)), _ARCS_FROM
    centred: dict[str, Any] = {"ha": "center", "va": "center"}
    for places, side in ((insides.premise, 1), (insides.hypothesis, -1)):
        widths = np.array([0.5 + 0.08 * len(insides.words[i]) for i in places])
        xs[places] = np.cumsum(widths) - widths / 2 - widths.sum() / 2
        for i in places:
            axes.text(xs[i], side * _WORDS_AT, insides.words[i], **centred)
            if heads[i] < 0:
                continue
            height = _ARCS_FROM + 0.3 * np.sqrt(abs(xs[heads[i]] - xs[i]))
            top, turn = max(top, height), np.linspace(0, np.pi, 30)
            x = xs[i] + (xs[heads[i]] - xs[i]) * (1 - np.cos(turn)) / 2
            axes.plot(x, side * (_ARCS_FROM + (height - _ARCS_FROM) * np.sin(turn)), "0.3", lw=1)
            axes.plot(xs[i], side * _ARCS_FROM, "v" if side > 0 else "^", color="0.3", ms=4)
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            axes.text(x.mean(), side * height, relations[i], size=7, bbox=box, **centred)

    order = np.argsort(links, axis=None)  # the strongest link is drawn last
    rows, columns = np.unravel_index(order[links.flat[order] > 0], links.shape)
    ends = zip(xs[insides.premise[columns]], xs[insides.hypothesis[rows]], strict=True)
    segments = [[(upper, _LINKS_TO), (lower, -_LINKS_TO)] for upper, lower in ends]
    lines = LineCollection(segments, cmap="Blues", norm=Normalize(0, links.max() or 1))
    lines.set_array(links[rows, columns])
    axes.add_collection(lines)
    panel.colorbar(lines, ax=axes, label="link weight, mean of the rounds", shrink=0.7)
    half = np.abs(xs).max() + 0.7
    axes.set(xlim=(-half, half), ylim=(-top - 0.2, top + 0.2))
    axes.set_axis_off()
    return 1.5 + 2 * half, 0.8 + 2 * top
