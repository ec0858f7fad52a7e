"""ROC, precision-recall, calibration and decision curves of `assess` results, by label."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from icurisk.report.page import HALF, WIDE, Figure
from icurisk.report.style import GREY, INK, LIGHT, PALETTE
from icurisk.report.tables import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Assessments = Mapping[str, Mapping[str, Any]]

_PANELS_A_ROW = 3
_LONGEST_LABEL = 28
_REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}


def roc_figure(assessments: Assessments, name: str = "roc") -> Figure:
    def draw(canvas: "Canvas") -> None:
        axes = _unit_square(
            canvas, "Survivors alerted (1 − specificity)", "Deaths caught (sensitivity)"
        )
        axes.plot([0, 1], [0, 1], **_REFERENCE)
        _lines(axes, assessments, "roc", "false_positive_rate", "sensitivity")
        _legend(axes, _scored(assessments, "auroc"), loc="lower right")

    caption = "ROC curve, with the area under it (AUROC). The dashed line is guessing."
    return Figure(name, caption, draw)


def precision_recall_figure(assessments: Assessments, name: str = "precision-recall") -> Figure:
    def draw(canvas: "Canvas") -> None:
        axes = _unit_square(
            canvas, "Deaths caught (sensitivity)", "Alerts that are right (precision)"
        )
        first = next(iter(assessments.values()))
        axes.axhline(first["deaths"] / first["stays"], **_REFERENCE)
        _lines(axes, assessments, "precision_recall", "sensitivity", "precision")
        _legend(axes, _scored(assessments, "auprc"), loc="upper right")

    caption = "Precision-recall curve, with its area (AUPRC). The dashed line is the death rate."
    return Figure(name, caption, draw)


def calibration_figure(assessments: Assessments, name: str = "calibration") -> Figure:
    """A panel for each assessment."""
    count = len(assessments)
    columns = 2 if count == 4 else min(count, _PANELS_A_ROW)
    rows = math.ceil(count / columns)
    top = max(_highest_risk(assessment) for assessment in assessments.values())

    def draw(canvas: "Canvas") -> None:
        for index, (label, assessment) in enumerate(assessments.items()):
            axes = canvas.add_subplot(rows, columns, index + 1)
            _calibration_panel(axes, assessment, top, colour(index))
            if count > 1:
                axes.set_title(shortened(label))
            if index % columns == 0:
                axes.set_ylabel("Observed mortality")
            if index + columns >= count:
                axes.set_xlabel("Predicted risk")

    caption = (
        "Calibration: on the dashed line, risks are right. Points are tenths of the stays and the "
        "curve is a smooth fit, both with 95 % intervals. Grey bars show where the risks lie."
    )
    return Figure(name, caption, draw, HALF if count == 1 else (WIDE[0], 0.4 + 3.3 * rows))


def decision_figure(assessments: Assessments, name: str = "decision-curve") -> Figure:
    def draw(canvas: "Canvas") -> None:
        axes = canvas.add_subplot(xlabel="Risk from which one would act", ylabel="Net benefit")
        first = next(iter(assessments.values()))
        rate, curve = first["deaths"] / first["stays"], first["decision_curve"]
        _lines(axes, assessments, "decision_curve", "threshold", "net_benefit")
        axes.plot(curve["threshold"], curve["alert_all"], **_REFERENCE)
        axes.axhline(0, color=INK, linewidth=1)
        axes.set(xlim=(0, curve["threshold"][-1]), ylim=(-0.15 * rate, 1.05 * rate))
        as_percent(axes.xaxis)
        labels = [*map(shortened, assessments), "act for all", "act for none"]
        axes.legend(axes.lines, labels, loc="upper right")

    caption = (
        "Decision curve: deaths caught per stay, less false alerts weighted by the threshold's "
        "odds. Risks are worth acting on where their curve is above both simple policies."
    )
    return Figure(name, caption, draw)


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def as_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda value, _position: f"{100 * value:g}\u00a0%")


def _unit_square(canvas: "Canvas", across: str, up: str) -> "Axes":
    axes = canvas.add_subplot(xlim=(0, 1), ylim=(0, 1.01), xlabel=across, ylabel=up)
    as_percent(axes.xaxis, axes.yaxis)
    return axes


def _lines(axes: "Axes", assessments: Assessments, curve: str, across: str, up: str) -> None:
    for index, assessment in enumerate(assessments.values()):
        dashes = "-" if index < len(PALETTE) else ":"
        points = assessment[curve]
        axes.plot(points[across], points[up], color=colour(index), linestyle=dashes)


def _scored(assessments: Assessments, metric: str) -> list[str]:
    return [
        f"{shortened(label)}: {number(assessment['metrics'][metric]['estimate'])}"
        for label, assessment in assessments.items()
    ]


def _legend(axes: "Axes", labels: list[str], loc: Any) -> None:
    # Handing over the lines keeps a label that starts with an underscore, which would be hidden.
    axes.legend(axes.lines[-len(labels) :], labels, loc=loc)


def _highest_risk(assessment: Mapping[str, Any]) -> float:
    curve = assessment["calibration_curve"] or {"risk": [], "observed": []}
    groups = assessment["hosmer_lemeshow"]["groups"]
    points = [max(group["risk"], group["observed"]["high"]) for group in groups]
    highest: float = max(*points, *curve["risk"], *curve["observed"], 0.05)
    return min(math.ceil(10 * highest + 0.2) / 10, 1.0)


def _calibration_panel(axes: "Axes", assessment: Mapping[str, Any], top: float, ink: str) -> None:
    shares = np.array(assessment["risk_histogram"])
    floor = -0.1 * top
    heights = floor * (1 - 0.85 * np.sqrt(shares / shares.max()))
    axes.stairs(heights, np.linspace(0, 1, len(shares) + 1), baseline=floor, fill=True, color=LIGHT)
    axes.plot([0, top], [0, top], **_REFERENCE)
    if curve := assessment["calibration_curve"]:
        axes.fill_between(curve["risk"], curve["low"], curve["high"], color=ink, alpha=0.16, lw=0)
        axes.plot(curve["risk"], curve["observed"], color=ink)
    groups = assessment["hosmer_lemeshow"]["groups"]
    risk = [group["risk"] for group in groups]
    low, rate, high = ([g["observed"][end] for g in groups] for end in ("low", "estimate", "high"))
    axes.vlines(risk, low, high, color=INK, linewidth=1)
    axes.plot(risk, rate, "o", color=INK, markersize=4)
    ticks = np.arange(0, top + 1e-9, 0.2 if top > 0.5 else 0.1 if top > 0.2 else 0.05).round(2)
    axes.set(xlim=(0, top), ylim=(floor, top), xticks=ticks, yticks=ticks)
    as_percent(axes.xaxis, axes.yaxis)
    metrics = assessment["metrics"]
    ratio, slope = (metrics[m]["estimate"] for m in ("observed_expected", "calibration_slope"))
    facts = (
        f"Hosmer-Lemeshow {p_text(assessment['hosmer_lemeshow']['p'])}\n"
        f"Observed/expected {number(ratio, '.2f')}\nSlope {number(slope, '.2f')}"
    )
    axes.text(0.03, 0.98, facts, transform=axes.transAxes, va="top", fontsize=9)


def p_text(p: float | None) -> str:
    return "p < 0.001" if p is not None and p < 0.001 else f"p = {number(p)}"
