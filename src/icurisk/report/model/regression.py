"""A formula's Wald tests, odds ratios, effect plots and coefficients."""

from typing import Any

import numpy as np
from scipy.special import expit
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from icurisk.models.formula.summary import EffectPlot, Regression
from icurisk.report.axes import as_percent, panel_grid, shortened
from icurisk.report.model.odds_ratios import separation_notices
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table, Text
from icurisk.report.style import PALETTE
from icurisk.report.tables import p_cell

_PANELS_PER_ROW, _MOST_PANELS, _MOST_LEVELS = 3, 30, 15
_DASHES, _MARKERS = ("-", "--", "-.", ":"), "osD^vP"


def section(details: Regression) -> Section:
    blocks: list[Block] = [*separation_notices(details["coefficients"]["separated"])]
    if count := details["imputations"]:
        blocks.append(
            Text(
                f"Missing values were imputed {count} times, and the fits pooled by Rubin's rules. "
                "Intervals use Barnard and Rubin's degrees of freedom, and tests the D1 statistic."
            )
        )
    if details["coefficients"]["shrunk"]:
        blocks.append(Text("The effects are shrunk towards none, so they have no tests."))
    if details["smooths"]:
        text = "These effects are before calibration, which the full model below includes."
        blocks.append(Text(text))
    blocks += [_contrasts(details), _effects(details), _tests(details), _coefficients(details)]
    return Section("Effects and tests", blocks)


def _contrasts(details: Regression) -> Table:
    interacts = any(row["given"] for row in details["contrasts"])
    rows = [
        {"Predictor": row["name"], "Contrast": row["contrast"]}
        | ({"For": row["given"]} if interacts else {})
        | {
            "Odds ratio": Cell(
                row["odds_ratio"], ".2f" if row["odds_ratio"]["estimate"] < 100 else ".3g"
            )
        }
        for row in details["contrasts"]
    ]
    caption = (
        "Adjusted odds ratios with 95 % intervals: the upper quartile against the lower, and each "
        "level against the reference. Where the quartiles are equal, the extremes are compared."
    )
    return Table("odds-ratios", caption, rows, shown=80)


def _tests(details: Regression) -> Table:
    rows = [
        {
            "Predictor": test["name"] or "Whole model",
            "Test of": test["of"],
            "χ²": Cell(test["chi_square"], ",.2f"),
            "Degrees of freedom": Cell(test["df"], ".3g"),
            "p": p_cell(test["p"]),
        }
        for test in details["tests"]
    ]
    caption = "Wald tests. A predictor's tests take in every interaction that it is part of."
    if details["smooths"]:
        caption += " Those with a smooth, s(), are approximate."
    return Table("wald-tests", caption, rows, shown=120)


def _coefficients(details: Regression) -> Table:
    fit = details["coefficients"]
    terms = [("Intercept", "", fit["intercept"], fit["intercept_error"], None)]
    rows = [
        {
            "Term": name,
            "Part": part,
            "Coefficient": Cell(coefficient, ".5g"),
            "Standard error": Cell(error, ".3g"),
            "p": p_cell(p),
        }
        for name, part, coefficient, error, p in (
            *terms,
            *(
                (t["name"], t["contrast"], t["coefficient"], t["error"], t["p"])
                for t in fit["terms"]
            ),
        )
    ]
    caption = "Coefficients, in log odds. A spline's parts have no meaning one by one."
    if details["smooths"]:
        caption += " Smooths are in the full equation."
    if any(term["coefficient"] is None for term in fit["terms"]):
        caption += " A part without one is constant, or collinear with those above it."
    return Table("coefficients", caption, rows, shown=80)


def _effects(details: Regression) -> Figure:
    plots = details["effects"][:_MOST_PANELS]
    highest = max(max(curve["estimate"]) for plot in plots for curve in plot["curves"].values())

    def draw(canvas: Canvas) -> None:
        for axes, plot in zip(
            panel_grid(canvas, len(plots), _PANELS_PER_ROW, "Risk"), plots, strict=True
        ):
            axes.set_title(shortened(plot["name"]))
            _effect(axes, plot)
            axes.set_ylim(0, min(expit(highest + 0.7), 1))
            as_percent(axes.yaxis)

    typical = "; ".join(
        f"{name} {value}" for name, value in list(details["typical"].items())[:_MOST_PANELS]
    )
    caption = (
        "The risk along each predictor, with pointwise 95 % intervals. The others are at their "
        f"median or reference: {typical}."
    )
    if len(details["effects"]) > len(plots) or any(
        len(p.get("levels", ())) > _MOST_LEVELS for p in plots
    ):
        caption += " The predictors and levels that are not drawn are in results.json."
    return Figure(
        "effects", caption, draw, (WIDE[0], 0.3 + 2.7 * -(-len(plots) // _PANELS_PER_ROW))
    )


def _effect(axes: Axes, plot: EffectPlot) -> None:
    curves, levels = plot["curves"], plot.get("levels", [])[:_MOST_LEVELS]
    for index, curve in enumerate(curves.values()):
        risk, low, high = expit([curve["estimate"], curve["low"], curve["high"]])
        colour = PALETTE[index]
        if levels:
            at = np.arange(len(levels)) + 0.6 * ((index + 0.5) / len(curves) - 0.5)
            axes.vlines(at, low[: len(at)], high[: len(at)], color=colour, linewidth=1.2)
            axes.plot(at, risk[: len(at)], _MARKERS[index], color=colour, markersize=4)
        else:
            axes.fill_between(plot["values"], low, high, color=colour, alpha=0.14, linewidth=0)
            axes.plot(plot["values"], risk, _DASHES[index % 4], color=colour)
    if levels:
        crowded = sum(map(len, levels)) > 30
        turned: dict[str, Any] = (
            {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        )
        axes.set_xticks(
            range(len(levels)), [shortened(level, 18) for level in levels], fontsize=8.5, **turned
        )
        axes.set_xlim(-0.6, len(levels) - 0.4)
    if len(curves) > 1:
        # A list of labels, since Matplotlib hides one that starts with an underscore.
        axes.legend(axes.lines, [shortened(given, 36) for given in curves], fontsize=7.5)
