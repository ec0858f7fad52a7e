"""A logistic regression's equation and odds ratios."""

from collections.abc import Sequence

from icurisk.errors import listing
from icurisk.models.gam.details import OddsRatios
from icurisk.report.page import Cell, Notice, Section, Table
from icurisk.report.tables import p_cell


def section(details: OddsRatios) -> Section:
    intercept = {
        "Predictor": "Intercept",
        "Contrast": "",
        "Coefficient": Cell(details["intercept"], ".5g"),
        "Standard error": Cell(details["intercept_error"], ".3g"),
    }
    rows = [
        {
            "Predictor": term["name"],
            "Contrast": term["contrast"],
            "Odds ratio": Cell(term["odds_ratio"], _ratio_format(term["coefficient"])),
            "p": p_cell(term["p"]),
            "Coefficient": Cell(term["coefficient"], ".5g"),
            "Standard error": Cell(term["error"], ".3g"),
        }
        for term in details["terms"]
    ]
    caption = (
        "Odds ratios of death with 95 % Wald intervals, each adjusted for the other predictors."
    )
    if details["shrunk"]:
        caption += " They are shrunk towards 1, so they have no p-values."
    if any(term["coefficient"] is None for term in details["terms"]):
        caption += " A term without one is constant, or collinear with the terms above it."
    table = Table("odds-ratios", caption, [*rows, intercept], shown=80)
    return Section("Odds ratios", [*separation_notices(details["separated"]), table])


def _ratio_format(coefficient: float | None) -> str:
    """Enough digits to show a ratio per small unit, such as a millilitre."""
    size = abs(coefficient or 1.0)
    return ".3g" if size > 5 else ".2f" if size > 0.1 else ".3f" if size > 0.005 else ".5f"


def separation_notices(names: Sequence[str]) -> list[Notice]:
    text = (
        f"At some values of {listing(names)}, alone or with other predictors, all training "
        "patients died or all survived (separation). A weak prior keeps the effect finite, but "
        "its size is not reliable."
    )
    return [Notice(text)] if names else []
