"""Figures that set all sites side by side: shrunken SMRs, and the efficiency matrix."""

import math
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from icurisk.report.audit.plots import label_marks
from icurisk.report.audit.words import QUADRANTS
from icurisk.report.axes import shortened
from icurisk.report.page import WIDE, Figure
from icurisk.report.style import BLUE, GREY, INK, RED
from icurisk.validation.audit.resources import Medians
from icurisk.validation.audit.sites import Site
from icurisk.validation.statistics.estimates import point

_MAX_NAMED, _MAX_LABELS = 40, 15
_SIDES = {
    1: ("clearly above the average", RED, ">"),
    0: ("not clearly different", INK, "o"),
    -1: ("clearly below the average", BLUE, "<"),
}


def shrunken_figure(sites: Sequence[Site]) -> Figure:
    ranked = sorted(sites, key=lambda site: (site["shrunk_smr"]["estimate"], site["ratio"]))
    named = len(ranked) <= _MAX_NAMED
    ratio, low, high = np.array([list(site["shrunk_smr"].values()) for site in ranked]).T
    raw = np.array([site["smr"]["estimate"] for site in ranked])
    edge = 1.05 * max(high.max(), min(raw.max(), 2 * high.max()))

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel="Observed / expected deaths (SMR)", xlim=(0, edge))
        places, size = np.arange(len(ranked)), 6 if named else 2.5
        hollow = {"color": GREY, "fillstyle": "none", "markersize": size + 2, "clip_on": False}
        axes.plot(raw.clip(max=edge), places, "o", label="raw SMR")[0].update(hollow)
        for side, (label, ink, mark) in _SIDES.items():
            if (chosen := np.array([site["shrunk_side"] == side for site in ranked])).any():
                lines = axes.hlines(places[chosen], low[chosen], high[chosen], color=ink)
                lines.set(linewidth=1.4 if named else 0.8, alpha=1 if named else 0.25)
                axes.plot(ratio[chosen], places[chosen], mark, color=ink, ms=size, label=label)
        if named:
            axes.set_yticks(places, [shortened(site["site"]) for site in ranked])
        else:
            axes.set(yticks=[], ylabel=f"{len(ranked):,} sites, by shrunken SMR")
        canvas.legend(loc="outside right upper")

    caption = "Each site's shrunken SMR with its 95 % interval, beside its raw SMR."
    if off_scale := int((raw > edge).sum()):
        caption += f" Raw SMRs off the scale ({off_scale}) are drawn at its edge."
    return Figure("shrunken", caption, draw, (WIDE[0], 1.2 + 0.22 * len(ranked) if named else 5.0))


def efficiency_figure(sites: Sequence[Site], medians: Medians) -> Figure:
    marks = [(site["site"], (site["smr"]["estimate"], point(site["sru"]))) for site in sites]
    marks.sort(key=lambda mark: -math.dist(mark[1], (medians["smr"], medians["sru"])))

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot()
        size = 6.5 if len(marks) <= _MAX_NAMED else 4
        axes.plot(*np.transpose([place for _, place in marks]), "o", color=BLUE, markersize=size)
        draw_matrix(axes, medians, technical=True)
        label_marks(axes, marks[:_MAX_LABELS])

    caption = (
        "The efficiency matrix, cut at the medians of the sites that are large enough to judge. "
        "A site near a line could lie on its other side by chance."
    )
    return Figure("efficiency", caption, draw, (WIDE[0], 5.0))


def draw_matrix(axes: Axes, medians: Medians, technical: bool) -> None:
    """The axes, cuts and corners of the efficiency matrix, around marks that are already drawn."""
    axes.set(xlabel="Mortality (SMR)", ylabel="Resource use (SRU)")
    axes.axvline(medians["smr"], color=INK, linewidth=1)
    axes.axhline(medians["sru"], color=INK, linewidth=1)
    axes.margins(0.2, 0.25)
    axes.grid(False)
    corners = ((0, 0), (0, 1), (1, 0), (1, 1))
    for (quadrant, meaning), (right, top) in zip(QUADRANTS.items(), corners, strict=True):
        axes.text(
            0.02 + 0.96 * right,
            0.02 + 0.96 * top,
            quadrant if technical else meaning.replace(", ", ",\n"),
            transform=axes.transAxes,
            ha="right" if right else "left",
            va="top" if top else "bottom",
            color=GREY,
            fontsize=10 if technical else 8.5,
        )
