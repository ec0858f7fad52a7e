"""What a column of points says by itself: mortality by band, and its local equation."""

import numpy as np
lazy from matplotlib.figure import Figure as Canvas

from icurisk.report.axes import as_percent, shortened
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table, Text
from icurisk.report.style import BLUE, GREY
from icurisk.report.tables import number
from icurisk.validation.score_column import Band, ScoreResults
from icurisk.validation.statistics.estimates import PARTS, point


def score_sentences(name: str, found: ScoreResults) -> list[str]:
    first, last = (
        f"{number(point(band['mortality']), '.1%')} at {_range(band)}"
        for band in (found["bands"][0], found["bands"][-1])
    )
    turned = "Lower scores mean higher risks, so it was turned round. " * found["falls"]
    return [
        f"{turned}Mortality goes from {first} to {last}.",
        f"The equation for these patients is: {_equation(name, found['equation'])}.",
    ]


def bands_section(name: str, found: ScoreResults) -> Section:
    bands = found["bands"]

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel=shortened(name), ylabel="Mortality")
        scores = [band["mean"] for band in bands]
        value, low, high = np.array([[b["mortality"][p] for b in bands] for p in PARTS], float)
        axes.plot(scores, [band["risk"] for band in bands], color=GREY, linestyle="--")
        axes.vlines(scores, low, high, color=BLUE)
        axes.plot(scores, value, "o", color=BLUE)
        axes.set_ylim(bottom=0)
        as_percent(axes.yaxis)

    rows = [
        {
            "From": Cell(band["low"], "g"),
            "To": Cell(band["high"], "g"),
            "Stays": band["stays"],
            "Deaths": band["deaths"],
            "Mortality": Cell(band["mortality"], ".1%"),
            "Risk by the equation": Cell(band["risk"], ".1%"),
        }
        for band in bands
    ]
    caption = "Each band at its mean score, with its 95 % interval. Dashed: the equation."
    blocks: list[Block] = [
        Figure("score-bands", caption, draw, WIDE),
        Table("score-bands", "Mortality in each band of the score, with 95 % intervals.", rows),
        Text(
            f"Fitted to all these stays, {_equation(name, found['equation'])}. The calibration "
            "and thresholds below are of this equation in cross-validation."
        ),
    ]
    return Section("Mortality by score", blocks)


def _range(band: Band) -> str:
    low, high = number(band["low"], "g"), number(band["high"], "g")
    return f"a score of {low}" if low == high else f"scores of {low} to {high}"


def _equation(name: str, equation: dict[str, float]) -> str:
    terms = {name: equation["slope"], f"ln({name} + 1)": equation["log_slope"]}
    return f"log odds = {number(equation['intercept'], '.5g')}" + "".join(
        f" {'−' if weight < 0 else '+'} {abs(weight):.5g} × {term}"
        for term, weight in terms.items()
        if weight
    )
