"""The equation that turns a severity score into a risk."""

lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import listing
from icurisk.models.recipes.score import EquationDetails
from icurisk.report.axes import as_percent
from icurisk.report.page import Block, Figure, Notice, Section, Table, Text
from icurisk.report.style import BLUE, GREY
from icurisk.report.tables import number

_TERMS = {
    "intercept": "Intercept",
    "per_point": "Score",
    "per_log_point": "ln(score + 1)",
    "other_terms": "Other published terms",
}


def section(details: EquationDetails) -> Section:
    blocks: list[Block] = [Text(_equation(details))]
    if details["left_out"]:
        blocks.append(
            Notice(
                f"The score is partial: it lacks {listing(details['left_out'], most=15)}. "
                "This equation is valid only for a score without those items."
            )
        )
    if details["refitted"]:
        blocks.append(_coefficients(details))
    caption = "The risk of death at each score."
    if "other_terms" not in details["coefficients"]:
        blocks.append(Figure("score-equation", caption, lambda canvas: _draw(canvas, details)))
    return Section("From score to risk", blocks)


def _equation(details: EquationDetails) -> str:
    coefficients = details["coefficients"]
    factors = {
        "per_point": "score",
        "per_log_point": f"ln(score + {details['log_offset']:g})",
        "other_terms": f"{details['title']}'s other published terms, such as the diagnosis",
    }
    terms = "".join(
        f" + {factor}" if coefficients[term] == 1 else f" {signed(coefficients[term])} × {factor}"
        for term, factor in factors.items()
        if coefficients.get(term)
    )
    origin = "as fitted to the training stays" if details["refitted"] else "as published"
    text = f"The log odds of death are {number(coefficients['intercept'], '.6g')}{terms}, {origin}."
    for side, limit in (("below", details["level_below"]), ("above", details["level_above"])):
        if limit is not None:
            text += f" The curve would turn, so the risk is constant {side} {limit:.0f} points."
    return text


def signed(value: float, form: str = ".6g") -> str:
    return f"{'−' if value < 0 else '+'} {abs(value):{form}}"


def _coefficients(details: EquationDetails) -> Table:
    rows = [
        {
            "Term": label,
            "Coefficient": details["coefficients"][term],
            "Standard error": details["errors"][term],
            **({"Published": details["published"][term]} if details["published"] else {}),
        }
        for term, label in _TERMS.items()
        if details["errors"].get(term) is not None
    ]
    caption = (
        "The refitted coefficients. The score and its logarithm are collinear, so each coefficient "
        "is far less certain than the curve."
    )
    formats = dict.fromkeys(("Coefficient", "Standard error", "Published"), ".4f")
    return Table("score-equation", caption, rows, formats)


def _draw(canvas: Canvas, details: EquationDetails) -> None:
    axes = canvas.subplots()
    axes.plot(details["scores"], details["risks"], color=BLUE, label="Refitted")
    if details["refitted"] and details["published_risks"] is not None:
        axes.plot(
            details["scores"], details["published_risks"], "--", color=GREY, label="Published"
        )
        axes.legend(loc="lower right")
    axes.set(
        xlabel=f"{details['title']} score",
        ylabel="Risk of death",
        xlim=(details["scores"][0], None),
        ylim=(0, 1.01),
    )
    as_percent(axes.yaxis)
