"""The bedside score of `gam-cutoffs`: points for each band, and the risk of each total."""

from collections.abc import Mapping

lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import listing
from icurisk.models.learners.cutoffs import BedsideScore
from icurisk.report.axes import as_percent
from icurisk.report.model.odds_ratios import separation_notices
from icurisk.report.model.score_equation import signed
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table, Text
from icurisk.report.tables import number


def section(details: BedsideScore) -> Section:
    risks = details["risks"]
    rows = [
        {
            "Item": item["name"],
            "Band": band["band"],
            "Points": band["points"],
            "Training stays": band["stays"],
        }
        for item in details["items"]
        for band in item["bands"]
    ]
    caption = (
        "Add one band's points from each item. Points are ten times the band's logistic "
        "coefficient, counted from the item's lowest and rounded, as in SAPS II."
    )
    if details["unused"]:
        caption += f" No points come from {listing(details['unused'], most=30)}."

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel="Score", ylabel="Risk of death", ylim=(0, 1))
        axes.plot(risks)
        axes.margins(x=0)
        as_percent(axes.yaxis)

    totals = [
        {"Score": tens}
        | {f"+{units}": Cell(risk, ".1%") for units, risk in enumerate(risks[tens : tens + 10])}
        for tens in range(0, len(risks), 10)
    ]
    blocks: list[Block] = [
        *separation_notices(details["separated"]),
        Table("points", caption, rows, shown=200) if rows else Text("No predictor gives points."),
        Text(
            f"For a score S, the log odds of death are {_equation(details['equation'])}, and the "
            "risk is 1 / (1 + exp(−log odds)). The model's own risks use the unrounded "
            "coefficients, so they differ a little."
        ),
        Figure("score-to-risk", "The risk of death at each score.", draw, (WIDE[0], 2.8)),
        Table("score-to-risk", "The risk of each score: tens down, units across.", totals),
    ]
    return Section("Bedside score", blocks)


def _equation(equation: Mapping[str, float]) -> str:
    terms = [(equation["score"], "S"), (equation["log_score"], "ln(S + 1)")]
    added = (f" {signed(size, '.5f')} × {of}" for size, of in terms if size)
    return number(equation["intercept"], ".4f") + "".join(added)
