"""The figures of a unit's own report. Peers are bare marks, without a name, size or interval."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.figure import Figure as Canvas

from icurisk.report.audit.ranking_plots import draw_matrix
from icurisk.report.page import WIDE, Figure
from icurisk.report.style import BLUE, GREY, INK
from icurisk.validation.audit.over_time import Period
from icurisk.validation.audit.ratios import Smr
from icurisk.validation.audit.resources import Medians

_SIZE = (4.4, 3.6)
_MANY_PEERS = 60


def among_peers_figure(own: Smr, peers: Sequence[float]) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel="Units, from lowest to highest", ylabel="Shrunken SMR")
        below, through = (
            np.searchsorted(peers, round(own["estimate"], 2), side) for side in ("left", "right")
        )
        # Among equal values the unit stands in the middle, and not first.
        place = (below + through) // 2
        others = np.delete(np.arange(len(peers) + 1), place)
        size = 3 if len(peers) > _MANY_PEERS else 6
        axes.plot(others, peers, "o", color=GREY, markersize=size, label="other units")
        axes.vlines(place, own["low"], own["high"], color=BLUE)
        axes.plot(place, own["estimate"], "D", color=BLUE, markersize=8, label="this unit")
        axes.set(xticks=[], ylim=(0, 1.15 * max(own["high"], *peers)))
        axes.legend(loc="lower right")

    return Figure("peers", "Mortality. The line is your unit's 95 % interval.", draw, _SIZE)


def matrix_figure(
    own: tuple[float, float], peers: Sequence[tuple[float, float]], medians: Medians, place: str
) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot()
        size = 3 if len(peers) > _MANY_PEERS else 6
        axes.plot(*np.transpose(peers), "o", color=GREY, markersize=size)
        axes.plot(*own, "D", color=BLUE, markersize=8)
        draw_matrix(axes, medians, technical=False)

    caption = (
        f"Against the middle unit (lines), yours has {place}. Near a line, that may be chance."
    )
    return Figure("efficiency", caption, draw, _SIZE)


def course_figure(course: Sequence[Period], overall: float) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(ylabel="SMR")
        places = np.arange(len(course))
        ratio, low, high = np.array([list(row["smr"].values()) for row in course]).T
        axes.axhline(overall, color=INK, linewidth=1)
        axes.vlines(places, low, high, color=BLUE, linewidth=1.4)
        axes.plot(places, ratio, "D", color=BLUE, markersize=5)
        labels = [row["period"].replace(" to ", " to\n").replace(" and ", ",\n") for row in course]
        axes.set_xticks(places, labels, fontsize=9)
        axes.set(xlim=(-0.6, len(course) - 0.4), ylim=(0, 1.08 * high.max()))

    caption = "Your SMR in each period, with its 95 % interval. The line is your SMR overall."
    return Figure("course", caption, draw, (0.9 * WIDE[0], 2.6))
