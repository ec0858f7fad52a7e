"""An additive model's function of each predictor, with its band, rug and test."""

import math
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import listing
from icurisk.models.gam.details import PartialFunction, PartialFunctions
from icurisk.report.axes import shortened
from icurisk.report.model.odds_ratios import separation_notices
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table, Text
from icurisk.report.style import BLUE, GREY, RED
from icurisk.report.tables import p_cell

_PANELS_PER_ROW = 4
_MAX_PANELS = 32
_MAX_LEVELS, _MAX_LINES = 15, 60
_ROUNDING = 1e-9
_MIN_EDF = 0.05
_TERM_TYPES = {"smooth": "spline", "linear": "line", "category": "category", "constant": "constant"}


def section(details: PartialFunctions) -> Section:
    blocks: list[Block] = [*separation_notices(details["separated"])]
    ranked = sorted(details["terms"], key=_effect_size, reverse=True)
    # A term that is shrunk away has a band of no width, which would look like certainty.
    shown = [
        term for term in ranked if _effect_size(term) > _ROUNDING and term.get("edf", 1) >= _MIN_EDF
    ]
    flat = [term["name"] for term in ranked if term not in shown]
    if curves := [term for term in shown if "values" in term]:
        blocks.append(_curves(curves))
    if categories := [term for term in shown if "levels" in term]:
        blocks.append(_categories(categories))
    if flat:
        blocks.append(Text(f"The model gives no weight to the values of {listing(flat, most=30)}."))
    if (slope := details.get("calibration_slope")) is not None:
        text = (
            f"Calibration on held-out stays multiplies these log odds by {slope:.2f} in the risks."
        )
        blocks.append(Text(text))
    if details["edf"] is not None:
        blocks.append(_tests(details))
    return Section("Partial functions", blocks)


def _effect_size(term: PartialFunction) -> float:
    """The function's root mean square over the training stays."""
    function = np.array(term["function"]["estimate"])
    if "values" in term:
        edges = np.array(term["rug_edges"])
        function = np.interp((edges[:-1] + edges[1:]) / 2, term["values"], function)
    return math.sqrt(np.dot(term["rug"], function**2) / (sum(term["rug"]) + term["missing"]))


def _curves(ranked: Sequence[PartialFunction]) -> Figure:
    terms = ranked[:_MAX_PANELS]
    columns = max(min(len(terms), _PANELS_PER_ROW), 2)
    rows = math.ceil(len(terms) / columns)
    estimates = np.concatenate([term["function"]["estimate"] for term in terms])
    limits = (min(estimates.min(), -0.5) - 0.3, max(estimates.max(), 0.5) + 0.3)

    def draw(canvas: Canvas) -> None:
        # Fixed margins: with this many panels, a solved layout takes longer than the drawing.
        canvas.set_layout_engine("none")
        height = canvas.get_figheight()
        margins = {"top": 1 - 0.3 / height, "bottom": 0.35 / height, "left": 0.07, "right": 0.99}
        grid = canvas.add_gridspec(rows, columns, hspace=0.42, wspace=0.2, **margins)
        for index, term in enumerate(terms):
            axes = canvas.add_subplot(grid[divmod(index, columns)])
            axes.set_title(shortened(term["name"]), y=1)
            axes.tick_params(labelsize=8.5)
            _curve(axes, term, limits)
            if index % columns == 0:
                axes.set_ylabel("Log odds")

    caption = "What each predictor adds to the log odds of death, strongest first. "
    if "low" in terms[0]["function"]:
        caption += "Bands are pointwise 95 % intervals. "
    caption += "Grey bars show where the training values lie, without the outer 0.5 % at each end."
    if any(term.get("cutoffs") for term in terms):
        caption += " Red lines mark the cut-offs."
    if len(ranked) > len(terms):
        caption += f" The other {len(ranked) - len(terms)} predictors are in results.json."
    return Figure("partial-functions", caption, draw, (WIDE[0], 0.2 + 2.15 * rows))


def _curve(axes: Axes, term: PartialFunction, limits: tuple[float, float]) -> None:
    low, high = limits
    function, rug = term["function"], np.array(term["rug"])
    floor = low - 0.1 * (high - low)
    heights = floor + (low - floor) * np.sqrt(rug / max(rug.max(), 1))
    axes.stairs(heights, term["rug_edges"], baseline=floor, fill=True, color=GREY, alpha=0.6)
    axes.axhline(0, color=GREY, linewidth=0.8)
    if "low" in function:
        band = np.clip([function["low"], function["high"]], low, high)
        axes.fill_between(term["values"], *band, color=BLUE, alpha=0.16, lw=0)
    axes.plot(term["values"], function["estimate"], color=BLUE)
    axes.vlines(term.get("cutoffs", []), low, high, color=RED, linewidth=0.9, linestyle="--")
    axes.set_ylim(floor, high)
    axes.locator_params(nbins=5)


def _categories(terms: Sequence[PartialFunction]) -> Figure:
    levels = [
        (term, level)
        for term in terms
        for level in np.argsort(term["rug"], kind="stable")[::-1][:_MAX_LEVELS]
    ][:_MAX_LINES]

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel="Log odds", ylim=(len(levels) - 0.5, -0.5))
        axes.axvline(0, color=GREY, linewidth=0.8)
        places = range(len(levels))
        if "low" in terms[0]["function"]:
            lows = [term["function"]["low"][i] for term, i in levels]
            highs = [term["function"]["high"][i] for term, i in levels]
            axes.hlines(places, lows, highs, color=BLUE, linewidth=1.2)
        axes.plot(
            [term["function"]["estimate"][i] for term, i in levels],
            places,
            "o",
            color=BLUE,
            markersize=4,
        )
        labels = [
            f"{shortened(term['name'])}: {shortened(term['levels'][i])} ({term['rug'][i]:,})"
            for term, i in levels
        ]
        axes.set_yticks(places, labels, fontsize=9)

    caption = "What each category adds to the log odds, with its training stays in brackets."
    if "low" in terms[0]["function"]:
        caption += " Bars are 95 % intervals."
    if len(levels) < sum(len(term["levels"]) for term in terms):
        caption += " The rest are in results.json."
    return Figure("category-effects", caption, draw, (WIDE[0], 0.7 + 0.22 * len(levels)))


def _tests(details: PartialFunctions) -> Table:
    rows = [
        {
            "Predictor": term["name"],
            "Term": _TERM_TYPES[term["kind"]],
            "Effective degrees of freedom": Cell(term["edf"], ".2f"),
            "χ²": Cell(term["chi_square"], ",.1f"),
            "p": p_cell(term["p"]),
            "Missing": term["missing"],
            "Log odds if missing": Cell(term["if_missing"], ".2f"),
        }
        for term in details["terms"]
    ]
    caption = (
        f"Tests of no effect. The model has {details['edf']:.1f} effective degrees of "
        "freedom; a spline with 1 is a straight line. A missing value with no log odds of its own "
        "gets the average effect."
    )
    return Table("term-tests", caption, rows)
