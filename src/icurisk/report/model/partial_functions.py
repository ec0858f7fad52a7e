"""An additive model's function of each predictor, with its band, rug and test."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from icurisk.report.model.odds_ratios import separation_notices
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table
from icurisk.report.performance_plots import shortened
from icurisk.report.style import BLUE, GREY, LIGHT, RED
from icurisk.report.validation.incumbent import p_cell

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Term = Mapping[str, Any]

_PANELS_A_ROW = 4
_MOST_PANELS = 32
_MOST_LEVELS = 12
_KINDS = {"smooth": "spline", "linear": "line", "category": "category", "constant": "does not vary"}


def section(details: Mapping[str, Any]) -> Section:
    blocks: list[Block] = [*separation_notices(details["separated"])]
    varying = [term for term in details["terms"] if len(term["function"]["estimate"]) > 1]
    if varying:
        blocks.append(
            _figure(sorted(varying, key=_spread, reverse=True), details["edf"] is not None)
        )
    if details["edf"] is not None:
        blocks.append(_tests(details))
    return Section("Partial functions", blocks)


def _spread(term: Term) -> float:
    """The function's root mean square over the training stays."""
    function = np.array(term["function"]["estimate"])
    if "values" in term:
        edges = np.array(term["rug_edges"])
        function = np.interp((edges[:-1] + edges[1:]) / 2, term["values"], function)
    return math.sqrt(term["rug"] @ function**2 / (sum(term["rug"]) + term["missing"]))


def _figure(ranked: Sequence[Term], banded: bool) -> Figure:
    terms = ranked[:_MOST_PANELS]
    columns = min(len(terms), _PANELS_A_ROW)
    rows = math.ceil(len(terms) / columns)
    estimates = np.concatenate([term["function"]["estimate"] for term in terms])
    limits = (min(estimates.min(), -0.5) - 0.3, max(estimates.max(), 0.5) + 0.3)

    def draw(canvas: "Canvas") -> None:
        # Fixed margins: with this many panels, a solved layout takes longer than the drawing.
        canvas.set_layout_engine("none")
        height = canvas.get_figheight()
        margins = {"top": 1 - 0.3 / height, "bottom": 0.35 / height, "left": 0.07, "right": 0.99}
        grid = canvas.add_gridspec(rows, columns, hspace=0.42, wspace=0.2, **margins)
        for index, term in enumerate(terms):
            axes = canvas.add_subplot(grid[divmod(index, columns)])
            axes.set_title(shortened(term["name"]), y=1)
            axes.tick_params(labelsize=8.5)
            (_curve if "values" in term else _levels)(axes, term, limits)
            if index % columns == 0:
                axes.set_ylabel("Log odds" if "values" in term else "")

    caption = "What each predictor adds to the log odds of death, the others held fixed; strongest first. "
    if banded:
        caption += "Bands and bars are pointwise 95 % intervals. "
    caption += "Grey bars show where the training values lie, without the outer 0.5 % at each end."
    if any(term.get("cutoffs") for term in terms):
        caption += " Red lines mark the cut-offs."
    if len(ranked) > len(terms):
        caption += f" The other {len(ranked) - len(terms)} predictors are in results.json."
    return Figure("partial-functions", caption, draw, (WIDE[0], 0.2 + 2.15 * rows))


def _curve(axes: "Axes", term: Term, limits: tuple[float, float]) -> None:
    low, high = limits
    function, rug = term["function"], np.array(term["rug"])
    floor = low - 0.1 * (high - low)
    heights = floor + (low - floor) * np.sqrt(rug / max(rug.max(), 1))
    axes.stairs(heights, term["rug_edges"], baseline=floor, fill=True, color=GREY, alpha=0.6)
    axes.axhline(0, color=GREY, linewidth=0.8)
    if "low" in function:
        band = (np.clip(function[end], low, high) for end in ("low", "high"))
        axes.fill_between(term["values"], *band, color=BLUE, alpha=0.16, lw=0)
    axes.plot(term["values"], function["estimate"], color=BLUE)
    axes.vlines(term.get("cutoffs", []), low, high, color=RED, linewidth=0.9, linestyle="--")
    axes.set_ylim(floor, high)
    axes.locator_params(nbins=5)


def _levels(axes: "Axes", term: Term, limits: tuple[float, float]) -> None:
    """The commonest levels, one to a line, on the scale that the curves have upright."""
    shown = np.argsort(term["rug"], kind="stable")[::-1][:_MOST_LEVELS]
    function = {end: np.array(values)[shown] for end, values in term["function"].items()}
    places = np.arange(len(shown))
    low, high = limits
    shares = np.array(term["rug"])[shown] / sum(term["rug"])
    axes.barh(places, shares * (high - low), height=0.8, left=low, color=LIGHT, alpha=0.7)
    axes.axvline(0, color=GREY, linewidth=0.8)
    below = 0.2 if len(shown) <= 5 else 0.0
    if "low" in function:
        axes.hlines(places + below, function["low"], function["high"], color=BLUE, linewidth=1.2)
    axes.plot(function["estimate"], places + below, "o", color=BLUE, markersize=4)
    for place, level in zip(places, shown, strict=True):
        label = shortened(term["levels"][level])
        axes.text(low + 0.02 * (high - low), place - below, label, va="center", fontsize=7.5)
    axes.set(xlim=limits, ylim=(len(shown) - 0.5, -0.5), yticks=[])
    axes.locator_params(axis="x", nbins=5)


def _tests(details: Mapping[str, Any]) -> Table:
    rows = [
        {
            "Predictor": term["name"],
            "Term": _KINDS[term["kind"]],
            "Effective degrees of freedom": Cell(term["edf"], ".2f"),
            "χ²": Cell(term["chi_square"], ",.1f"),
            "p": p_cell(term["p"]),
            "Missing": term["missing"],
            "Log odds if missing": Cell(term["if_missing"], ".2f"),
        }
        for term in details["terms"]
    ]
    caption = (
        f"Tests that a function is flat. The model has {details['edf']:.1f} effective degrees of "
        "freedom; a spline with 1 is a straight line. A missing value with no log odds of its own "
        "counts as average."
    )
    return Table("term-tests", caption, rows)
