"""Results by subgroup, as a forest plot and a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import listing
from icurisk.report.axes import forest_panel, shortened
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table, Text
from icurisk.report.tables import TOO_SMALL
from icurisk.validation.results import ModelResults
from icurisk.validation.statistics.estimates import Estimate, bounds, point
from icurisk.validation.statistics.metrics import Metrics
from icurisk.validation.subgroups import MIN_EVENTS, GroupResults, Subgroup

TOO_SMALL_RULE = (
    f"A group with fewer than {MIN_EVENTS} deaths or survivors is {TOO_SMALL}, except by "
    "observed / expected if that many were expected."
)

AlertRate = Literal["sensitivity", "false_positive_rate", "precision"]
ALERT_RATES: dict[AlertRate, str] = {
    "sensitivity": "Sensitivity",
    "false_positive_rate": "False-positive rate",
    "precision": "Precision",
}

_MOST_PLOTTED, _MOST_SHOWN, _FEW_GROUPS = 30, 40, 12


def subgroup_sections(results: ModelResults) -> list[Section]:
    groups = results["subgroups"]
    if not groups:
        return []
    judged = [group for group in groups if not group["too_small"]]
    order, shown = page_order(groups)
    rows = [
        {**counts(group), "Expected": Cell(group["expected_deaths"], ",.1f"), **group_cells(group)}
        for group in map(groups.__getitem__, order)
    ]
    caption = f"With 95 % intervals. {TOO_SMALL_RULE}"
    blocks: list[Block] = [Table("subgroups", caption, rows, shown=shown)]
    alerts = [
        counts(group) | {label: Cell(group[name], ".2f") for name, label in ALERT_RATES.items()}
        for group in judged
        if group["sensitivity"]
    ]
    if alerts:
        caption = (
            "Alerts at the one threshold, in groups large enough to judge, with 95 % intervals."
        )
        blocks.append(Table("subgroups-alerts", caption, alerts))
    if len(judged) > 1:
        blocks.insert(0, _forest(judged, results["metrics"]))
    if any(group["observed_expected"] for group in groups):
        blocks.insert(0, Text(_outliers(groups, results["metrics"]["observed_expected"])))
    return [Section("Subgroups", blocks)]


def page_order(groups: Sequence[Subgroup]) -> tuple[list[int], int]:
    """The groups' positions, and how many to show. Many tiny sites would hide all the others."""
    sizes = Counter(group["factor"] for group in groups)
    idle = [not g["observed_expected"] and sizes[g["factor"]] > _FEW_GROUPS for g in groups]
    shown = min(idle.count(False) or _FEW_GROUPS, _MOST_SHOWN)
    return sorted(range(len(groups)), key=idle.__getitem__), shown


def counts(group: Subgroup) -> dict[str, object]:
    return {
        "By": group["factor"],
        "Group": group["group"],
        "Stays": group["stays"],
        "Deaths": group["deaths"],
    }


def group_cells(group: GroupResults) -> dict[str, object]:
    return {
        "Stays": group["stays"],
        "Deaths": group["deaths"],
        "AUROC": group["auroc"] or TOO_SMALL,
        "Observed / expected": Cell(group["observed_expected"], ".2f"),
        "Calibration slope": Cell(group["calibration_slope"], ".2f"),
    }


def departures(groups: Mapping[str, GroupResults], usual: float = 1) -> dict[str, list[str]]:
    """Under "More" and "Fewer", the groups whose deaths differ clearly from those expected."""
    ratios = {label: bounds(r) for label, g in groups.items() if (r := g["observed_expected"])}
    sides = {
        "More": [label for label, (low, _) in ratios.items() if low > usual],
        "Fewer": [label for label, (_, high) in ratios.items() if high < usual],
    }
    return {side: labels for side, labels in sides.items() if labels}


def _outliers(groups: Sequence[Subgroup], overall: Estimate) -> str:
    labelled = {f"{group['group']} ({group['factor']})": group for group in groups}
    low, high = bounds(overall)
    if (low > 1 or high < 1) and not departures(labelled, point(overall)):
        return (
            f"Among all stays, observed / expected is {point(overall):.2f}. No group large enough "
            "to judge differs clearly from that."
        )
    sides = departures(labelled)
    found = [
        f"{side} died than expected in these groups: {listing(ls)}." for side, ls in sides.items()
    ]
    if not found:
        return "In no group large enough to judge do deaths differ clearly from those expected."
    return " ".join([*found, "By chance alone, one group in twenty would be named."])


def _forest(judged: Sequence[Subgroup], overall: Metrics) -> Figure:
    shown = judged[:_MOST_PLOTTED]

    def draw(canvas: Canvas) -> None:
        left, right = canvas.add_subplot(1, 2, 1), canvas.add_subplot(1, 2, 2)
        forest_panel(left, [group["auroc"] for group in shown], point(overall["auroc"]))
        forest_panel(right, [group["observed_expected"] for group in shown], 1)
        labels = [f"{shortened(group['factor'])}: {shortened(group['group'])}" for group in shown]
        left.set_yticks(range(len(shown)), labels)
        left.set_xlabel("AUROC (dashed: all stays)")
        right.set_xlabel("Observed / expected deaths")

    caption = "Groups large enough to judge, with 95 % intervals."
    if len(shown) < len(judged):
        caption += f" These are the first {len(shown)} of {len(judged)}."
    return Figure("subgroups", caption, draw, (WIDE[0], 0.9 + 0.25 * len(shown)))
