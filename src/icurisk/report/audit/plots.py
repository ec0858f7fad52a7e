"""The figures of an audit: funnels, ratios by period, and a site's VLAD and CUSUM."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
lazy from matplotlib.figure import Figure as Canvas
lazy from matplotlib.transforms import Bbox

from icurisk.report.axes import shortened
from icurisk.report.page import WIDE, Figure
from icurisk.report.style import BLUE, GREY, INK, PALETTE, RED
from icurisk.validation.audit.funnel import FunnelCurves, Verdict
from icurisk.validation.audit.monitoring import Cusum
from icurisk.validation.audit.over_time import Period
from icurisk.validation.audit.ratios import Funnel
from icurisk.validation.audit.resources import StayLength
from icurisk.validation.audit.sites import Site

ALARMS: tuple[Verdict, ...] = ("above 99.8", "below 99.8")
WARNINGS: tuple[Verdict, ...] = ("above 95", "below 95")

_RATIO = "Observed / expected deaths (SMR)"
_MAX_LABELS, _MAX_TICKS, _MANY_SITES = 12, 12, 60
_HIGHEST_FOR_SMALL = 8
_AMBER, _SKY, _SLATE = PALETTE[4], PALETTE[5], PALETTE[7]
_MARKS: dict[Verdict, dict[str, object]] = {
    "too small": {"label": "too small to judge", "color": _SLATE, "fillstyle": "none"},
    "no verdict": {"label": "no verdict", "color": _SLATE, "marker": "x"},
    "within": {"label": "within the limits", "color": INK, "alpha": 0.7},
    "above 95": {"label": "above 95 %", "color": _AMBER, "marker": "^"},
    "below 95": {"label": "below 95 %", "color": _SKY, "marker": "v"},
    "above 99.8": {"label": "above 99.8 %", "color": RED, "marker": "^", "markersize": 8},
    "below 99.8": {"label": "below 99.8 %", "color": BLUE, "marker": "v", "markersize": 8},
}


class _Mark(NamedTuple):
    name: str
    size: float
    ratio: float
    z: float
    verdict: Verdict
    too_small: bool


def funnel_figure(sites: Sequence[Site], funnel: Funnel) -> Figure:
    marks = [
        _Mark(s["site"], s["benchmark"], s["ratio"], s["z"], s["verdict"], s["too_small"])
        for s in sites
    ]
    labels = ("Expected deaths", _RATIO)
    if funnel["peer_level"]:
        labels = ("Deaths expected at the common level", "Observed / expected")
    return _funnel("funnel", marks, funnel["curves"], labels)


def length_funnel_figure(lengths: Mapping[str, StayLength], curves: FunnelCurves) -> Figure:
    marks = [
        _Mark(name, s["admissions"], s["ratio"], s["z"], s["verdict"], s["verdict"] == "too small")
        for name, s in lengths.items()
    ]
    return _funnel("length-funnel", marks, curves, ("Admissions", "Observed / expected ICU days"))


def _funnel(
    name: str, sites: Sequence[_Mark], curves: FunnelCurves, labels: tuple[str, str]
) -> Figure:
    sizes = [site.size for site in sites]
    right = 1.15 * max(sizes)
    left = max(0.85 * min(sizes), min(0.05, right / 100))
    bottom, top = _funnel_scale(sites, curves)

    def place(site: _Mark) -> tuple[float, float]:
        return max(site.size, left), min(site.ratio, top)

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel=labels[0], ylabel=labels[1])
        if right > 20 * left:
            axes.set_xscale("log")
            axes.set_xticks([s * 10.0**power for power in range(-3, 7) for s in (1, 3)])
            axes.xaxis.set_major_formatter("{x:,g}")
            axes.minorticks_off()
        _draw_limits(axes, curves)
        for verdict, mark in _MARKS.items():
            if points := [place(site) for site in sites if site.verdict == verdict]:
                size = 5 if len(sites) > _MANY_SITES else 6.5
                (line,) = axes.plot(*np.transpose(points), "o", markersize=size, clip_on=False)
                line.update(mark | {"label": f"{mark['label']} ({len(points):,})"})
        axes.set(xlim=(left, right), ylim=(bottom, top))
        canvas.legend(loc="outside right upper")
        label_marks(axes, [(site.name, place(site)) for site in _labelled_sites(sites)])

    caption = (
        "Funnel plot: a mark for each site. The curves are the limits for the overall case mix; "
        "a site's verdict uses its own, so a mark near a curve may lie on its other side."
    )
    if off_scale := sum(s.ratio > top or s.size < left for s in sites):
        caption += f" Sites off the scale ({off_scale}) are drawn at its edge."
    return Figure(name, caption, draw, (WIDE[0], 5.0))


def _funnel_scale(sites: Sequence[_Mark], curves: FunnelCurves) -> tuple[float, float]:
    """Room for the sites and the limits of a small one, though not for every extreme ratio.

    One death at a tiny site can make a ratio of 50, which must not flatten all the others.
    """
    limits = curves["chance_limits"]["99.8"]
    small = np.quantile([site.size for site in sites], 0.25)
    outer = [np.interp(small, curves["expected"], end) for end in (limits["low"], limits["high"])]
    ratios = [*outer, *(site.ratio for site in sites)]
    large = [site.ratio for site in sites if not site.too_small]
    lowest, highest = min(ratios), max([min(max(ratios), _HIGHEST_FOR_SMALL), *large])
    margin = 0.08 * (highest - lowest)
    return max(lowest - margin, 0), highest + margin


def _draw_limits(axes: Axes, curves: FunnelCurves) -> None:
    axes.axhline(1, color=INK, linewidth=1)
    sizes, chance, widened = curves["expected"], curves["chance_limits"], curves["limits"]
    for percent, dashes in (("95", "--"), ("99.8", "-")):
        label = f"{percent} % limits"
        axes.plot(sizes, chance[percent]["high"], dashes, color=BLUE, lw=1.2, label=label)
        axes.plot(sizes, chance[percent]["low"], dashes, color=BLUE, lw=1.2)
    if widened != chance:
        low, high, label = widened["99.8"]["low"], widened["99.8"]["high"], "99.8 %, widened"
        axes.fill_between(sizes, low, high, color=GREY, alpha=0.12, lw=0, label=label)


def _labelled_sites(sites: Sequence[_Mark]) -> list[_Mark]:
    """All of a few sites; otherwise the flagged ones, or among many only the most extreme."""
    ranked = sorted(sites, key=lambda site: -abs(site.z))
    outer, inner = ([s for s in ranked if s.verdict in flags] for flags in (ALARMS, WARNINGS))
    if len(sites) <= _MAX_LABELS:
        return ranked
    return (outer if len(sites) > _MANY_SITES else outer + inner)[:_MAX_LABELS]


def label_marks(axes: Axes, named: Sequence[tuple[str, tuple[float, float]]]) -> None:
    """Put each name at the first corner of its mark that is free, or else leave it out."""

    if named:
        axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    centres = [axes.transData.transform(point) for _, point in named]
    taken = [Bbox([centre - 3, centre + 3]) for centre in centres]
    frame = axes.get_window_extent()
    for name, point in named:
        for across, up in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            text = axes.annotate(
                shortened(name),
                point,
                (4 * across, 3 * up),
                textcoords="offset points",
                fontsize=8,
                ha="left" if across > 0 else "right",
                va="bottom" if up > 0 else "top",
                in_layout=False,
            )
            box = text.get_window_extent()
            if frame.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()


def periods_figure(periods: Sequence[Period], overall: float) -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(ylabel=_RATIO)
        axes.axhline(1, color=GREY, linewidth=1, linestyle="--")
        axes.axhline(overall, color=INK, linewidth=1)
        places = np.arange(len(periods))
        ratio, low, high = np.array([list(row["smr"].values()) for row in periods]).T
        small = np.array([row["too_small"] for row in periods])
        for chosen, ink in ((~small, BLUE), (small, GREY)):
            axes.vlines(places[chosen], low[chosen], high[chosen], color=ink, linewidth=1.4)
            axes.plot(places[chosen], ratio[chosen], "o", color=ink, markersize=5)
        step = math.ceil(len(periods) / _MAX_TICKS)
        axes.set_xticks(places[::step], [row["period"] for row in periods[::step]])
        highest = (high if small.all() else high[~small]).max()
        axes.set(xlim=(-0.6, len(periods) - 0.4), ylim=(0, 1.08 * max(highest, 1, overall)))

    caption = (
        "The SMR of each period, with its exact 95 % interval; grey where it is too small to "
        "judge. The solid line is the overall SMR, and the dashed one is 1."
    )
    return Figure("periods", caption, draw, (WIDE[0], 3.4))


def course_figure(name: str, title: str, monitored: Cusum) -> Figure:
    course, alarm = monitored["chart"], monitored["alarm"]

    def draw(canvas: Canvas) -> None:

        days = np.array(course["day"], dtype="datetime64[D]")
        vlad, cusum = canvas.subplots(2, sharex=True)
        vlad.set(title=shortened(title), ylabel="Expected − observed\ndeaths (VLAD)")
        vlad.axhline(0, color=GREY, linewidth=1)
        cusum.set(ylabel="CUSUM", ylim=(0, 1.1 * max(monitored["limit"], monitored["peak"])))
        cusum.axhline(monitored["limit"], color=RED, linewidth=1, linestyle="--")
        for axes, line in ((vlad, course["vlad"]), (cusum, course["cusum"])):
            axes.plot(days, line, color=BLUE, lw=1.3, marker="o" * (len(days) < 20))
            if alarm:
                axes.axvline(np.datetime64(alarm, "D"), color=RED, linewidth=1)
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        formatter = ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
        cusum.xaxis.set(major_locator=locator, major_formatter=formatter)
        canvas.align_ylabels()

    verdict = f"the CUSUM reached its limit ({alarm})" if alarm else "no alarm"
    return Figure(name, f"{title}: {verdict}.", draw)
