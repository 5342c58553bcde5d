"""A training history as a picture."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

# Either plain values, drawn against 1, 2, 3..., or (step, value) pairs.
Series = Sequence[float] | Sequence[Sequence[float]]
_COLUMNS = 3


def draw_curves(history: Mapping[str, Series], path: Path, *, x_label: str = "step") -> None:
    """Write a PNG with a panel for each series. "loss/train" and "loss/test" share one panel."""
    panels: dict[str, dict[str, Series]] = {}
    for name, series in history.items():
        title, _, line = name.partition("/")
        panels.setdefault(title, {})[line] = series
    columns = min(_COLUMNS, len(panels)) or 1
    rows = math.ceil(len(panels) / columns) or 1
    figure = Figure(figsize=(4.2 * columns, 3.0 * rows), dpi=110, layout="constrained")
    for index, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        for line, series in lines.items():
            points = np.asarray(series, float)
            steps, values = points.T if points.ndim == 2 else (np.arange(len(points)) + 1, points)
            axes.plot(steps, values, label=line, marker="." if len(points) < 40 else "")
        axes.set_title(title, loc="left", parse_math=False)
        axes.set_xlabel(x_label)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        if any(lines):
            axes.legend(frameon=False)
    figure.savefig(path, format="png")
