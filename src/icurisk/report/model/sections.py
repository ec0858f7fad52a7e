"""The sections that show a fitted model's details."""

from icurisk.models.recipes.recipe import Details
from icurisk.report.model import (
    odds_ratios,
    partial_functions,
    points_table,
    regression,
    score_equation,
    selection,
)
from icurisk.report.page import Section


def detail_sections(details: Details) -> list[Section]:
    sections = []
    if "odds_ratios" in details:
        sections.append(odds_ratios.section(details["odds_ratios"]))
    if "regression" in details:
        sections.append(regression.section(details["regression"]))
    if "points_table" in details:
        sections.append(points_table.section(details["points_table"]))
    if "partial_functions" in details:
        sections.append(partial_functions.section(details["partial_functions"]))
    if "score_equation" in details:
        sections.append(score_equation.section(details["score_equation"]))
    if "selection" in details:
        sections.append(selection.section(details["selection"]))
    return sections
