"""Results by subgroup, as a forest plot and a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from icurisk.errors import listing
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table, Text
from icurisk.report.performance_plots import shortened
from icurisk.report.style import BLUE, GREY
from icurisk.report.tables import TOO_SMALL
from icurisk.validation.results import ModelResults
from icurisk.validation.statistics.estimates import PARTS, Estimate, bounds, point
from icurisk.validation.statistics.metrics import Metrics
from icurisk.validation.subgroups import MIN_EVENTS, Subgroup

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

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

_MOST_PLOTTED = 30


def subgroup_sections(results: ModelResults) -> list[Section]:
    groups = results["subgroups"]
    if not groups:
        return []
    judged = [group for group in groups if not group["too_small"]]
    rows = [
        {
            **counts(group),
            "Expected": Cell(group["expected_deaths"], ",.1f"),
            "AUROC": group["auroc"] or TOO_SMALL,
            "Observed / expected": Cell(group["observed_expected"], ".2f"),
            "Calibration slope": Cell(group["calibration_slope"], ".2f"),
        }
        for group in groups
    ]
    blocks: list[Block] = [Table("subgroups", f"With 95 % intervals. {TOO_SMALL_RULE}", rows)]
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
        blocks.insert(0, Text(_outliers(groups)))
    return [Section("Subgroups", blocks)]


def counts(group: Subgroup) -> dict[str, object]:
    return {
        "By": group["factor"],
        "Group": group["group"],
        "Stays": group["stays"],
        "Deaths": group["deaths"],
    }


def _outliers(groups: Sequence[Subgroup]) -> str:
    ratios = {
        f"{group['group']} ({group['factor']})": ratio
        for group in groups
        if (ratio := group["observed_expected"]) and ratio["estimate"] is not None
    }
    sides = {
        "More": [label for label, r in ratios.items() if bounds(r)[0] > 1],
        "Fewer": [label for label, r in ratios.items() if bounds(r)[1] < 1],
    }
    found = [
        f"{side} died than expected in these groups: {listing(ls)}."
        for side, ls in sides.items()
        if ls
    ]
    if not found:
        return "In no group large enough to judge do deaths differ clearly from those expected."
    return " ".join([*found, "By chance alone, one group in twenty would be named."])


def _forest(judged: Sequence[Subgroup], overall: Metrics) -> Figure:
    shown = judged[:_MOST_PLOTTED]

    def draw(canvas: "Canvas") -> None:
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


def forest_panel(axes: "Axes", metrics: Sequence[Estimate | None], reference: float) -> None:
    """One panel of a forest plot, with the first metric at the top."""
    value, low, high = np.array([[m and m[part] for m in metrics] for part in PARTS], dtype=float)
    rows = np.arange(len(metrics))
    axes.axvline(reference, color=GREY, linewidth=1, linestyle="--")
    axes.hlines(rows, low, high, color=BLUE)
    axes.plot(value, rows, "o", color=BLUE, markersize=5)
    axes.set(ylim=(len(rows) - 0.4, -0.6), yticks=[])
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")
