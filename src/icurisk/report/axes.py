"""The labels, panels and marks that many figures share."""

import math
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis
lazy from matplotlib.figure import Figure as Canvas

from icurisk.arrays import Floats
from icurisk.report.style import BLUE, GREY, PALETTE
from icurisk.validation.statistics.estimates import PARTS, Estimate

_LONGEST_LABEL = 28


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def shortened(label: str, most: int = _LONGEST_LABEL) -> str:
    return label if len(label) <= most else f"{label[: most - 1]}…"


def panel_grid(canvas: Canvas, count: int, columns: int, y_label: str = "") -> list[Axes]:
    """`count` panels in rows. With `y_label`, they share their vertical axis."""
    grid = canvas.subplots(math.ceil(count / columns), columns, sharey=bool(y_label), squeeze=False)
    for axes in grid[:, 0]:
        axes.set_ylabel(y_label)
    for axes in grid.flat[count:]:
        axes.remove()
    return list(grid.flat[:count])


def as_percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda value, _position: f"{100 * value:g}\u00a0%")


def estimate_arrays(metrics: Sequence[Estimate | None]) -> Floats:
    """Three rows: the estimates, and their lower and upper limits. What is absent is NaN."""
    return np.array([[each and each[part] for each in metrics] for part in PARTS], dtype=float)


def forest_panel(axes: Axes, metrics: Sequence[Estimate | None], reference: float) -> None:
    """One panel of a forest plot, with the first metric at the top."""
    value, low, high = estimate_arrays(metrics)
    rows = np.arange(len(metrics))
    axes.axvline(reference, color=GREY, linewidth=1, linestyle="--")
    axes.hlines(rows, low, high, color=BLUE)
    axes.plot(value, rows, "o", color=BLUE, markersize=5)
    axes.set(ylim=(len(rows) - 0.4, -0.6), yticks=[])
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")
