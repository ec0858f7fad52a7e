"""ROC, precision-recall, calibration and decision curves of `assess` results, by label."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from icurisk.report.axes import as_percent, colour, estimate_arrays, shortened
from icurisk.report.page import HALF, WIDE, Figure
from icurisk.report.style import DASHES, GREY, INK, LIGHT
from icurisk.report.tables import number, p_text
from icurisk.validation.statistics.assessment import Assessment, Discrimination
from icurisk.validation.statistics.estimates import bounds, point
from icurisk.validation.statistics.metrics import Metric

Assessments = Mapping[str, Assessment]

_PANELS_PER_ROW = 3


def roc_figure(assessments: Mapping[str, Discrimination], name: str = "roc") -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = _unit_square(canvas, "1 − specificity", "Sensitivity")
        _reference(axes, [0, 1], [0, 1])
        curves = (each["roc"] for each in assessments.values())
        _lines(axes, ((curve["false_positive_rate"], curve["sensitivity"]) for curve in curves))
        _legend(axes, assessments, "auroc", "lower right")

    caption = "ROC curve, with the area under it (AUROC). The dashed line is chance."
    return Figure(name, caption, draw)


def precision_recall_figure(assessments: Assessments, name: str = "precision-recall") -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = _unit_square(canvas, "Sensitivity (recall)", "Precision (positive predictive value)")
        first = next(iter(assessments.values()))
        _reference(axes, [0, 1], [first["deaths"] / first["stays"]] * 2)
        curves = (each["precision_recall"] for each in assessments.values())
        _lines(axes, ((curve["sensitivity"], curve["precision"]) for curve in curves))
        _legend(axes, assessments, "auprc", "upper right")

    caption = "Precision-recall curve, with its area (AUPRC). The dashed line is the death rate."
    return Figure(name, caption, draw)


def calibration_figure(assessments: Assessments, name: str = "calibration") -> Figure:
    """A panel for each assessment."""
    count = len(assessments)
    columns = 2 if count == 4 else min(count, _PANELS_PER_ROW)
    rows = math.ceil(count / columns)
    top = max(_highest_risk(assessment) for assessment in assessments.values())

    def draw(canvas: Canvas) -> None:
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
        "Calibration: the dashed line is perfect calibration. Points are deciles of risk and the "
        "curve is a smooth fit, both with 95 % intervals. Grey bars show the distribution of risks."
    )
    return Figure(name, caption, draw, HALF if count == 1 else (WIDE[0], 0.4 + 3.3 * rows))


def decision_figure(assessments: Assessments, name: str = "decision-curve") -> Figure:
    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel="Threshold probability", ylabel="Net benefit")
        first = next(iter(assessments.values()))
        rate, curve = first["deaths"] / first["stays"], first["decision_curve"]
        curves = (each["decision_curve"] for each in assessments.values())
        _lines(axes, ((each["threshold"], each["net_benefit"]) for each in curves))
        _reference(axes, curve["threshold"], curve["alert_all"])
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set(xlim=(0, curve["threshold"][-1]), ylim=(-0.15 * rate, 1.05 * rate))
        as_percent(axes.xaxis)
        labels = [*map(shortened, assessments), "treat all", "treat none"]
        axes.legend(axes.lines, labels, loc="upper right")

    caption = (
        "Decision curve: true positives per stay, minus false positives weighted by the "
        "threshold's odds. Risks are useful where their curve is above treat all and treat none."
    )
    return Figure(name, caption, draw)


def _unit_square(canvas: Canvas, across: str, up: str) -> Axes:
    axes = canvas.add_subplot(xlim=(0, 1), ylim=(0, 1.01), xlabel=across, ylabel=up)
    as_percent(axes.xaxis, axes.yaxis)
    return axes


def _reference(axes: Axes, x: list[float], y: list[float]) -> None:
    axes.plot(x, y, color=GREY, linewidth=1, linestyle="--")


def _lines(axes: Axes, curves: Iterable[tuple[list[float], list[float]]]) -> None:
    for index, (x, y) in enumerate(curves):
        axes.plot(x, y, color=colour(index), linestyle=DASHES[index % len(DASHES)])


def _legend(
    axes: Axes,
    assessments: Mapping[str, Discrimination],
    metric: Metric,
    loc: Literal["lower right", "upper right"],
) -> None:
    labels = [
        f"{shortened(label)}: {number(each['metrics'][metric]['estimate'])}"
        for label, each in assessments.items()
    ]
    # Passing the lines keeps a label that starts with an underscore, which would be hidden.
    axes.legend(axes.lines[-len(labels) :], labels, loc=loc)


def _highest_risk(assessment: Assessment) -> float:
    curve, groups = assessment["calibration_curve"], assessment["hosmer_lemeshow"]["groups"]
    points = [max(group["risk"], bounds(group["observed"])[1]) for group in groups]
    highest = max(*points, *(curve["risk"] + curve["observed"] if curve else []), 0.05)
    return min(math.ceil(10 * highest + 0.2) / 10, 1.0)


def _calibration_panel(axes: Axes, assessment: Assessment, top: float, ink: str) -> None:
    shares = np.array(assessment["risk_histogram"])
    floor = -0.1 * top
    heights = floor * (1 - 0.85 * np.sqrt(shares / shares.max()))
    axes.stairs(heights, np.linspace(0, 1, len(shares) + 1), baseline=floor, fill=True, color=LIGHT)
    _reference(axes, [0, top], [0, top])
    if curve := assessment["calibration_curve"]:
        axes.fill_between(curve["risk"], curve["low"], curve["high"], color=ink, alpha=0.16, lw=0)
        axes.plot(curve["risk"], curve["observed"], color=ink)
    groups = assessment["hosmer_lemeshow"]["groups"]
    risk = [group["risk"] for group in groups]
    rate, low, high = estimate_arrays([group["observed"] for group in groups])
    axes.vlines(risk, low, high, color=INK, linewidth=1)
    axes.plot(risk, rate, "o", color=INK, markersize=4)
    ticks = np.arange(0, top + 1e-9, 0.2 if top > 0.5 else 0.1 if top > 0.2 else 0.05).round(2)
    axes.set(xlim=(0, top), ylim=(floor, top), xticks=ticks, yticks=ticks)
    as_percent(axes.xaxis, axes.yaxis)
    metrics = assessment["metrics"]
    ratio, slope = point(metrics["observed_expected"]), point(metrics["calibration_slope"])
    facts = (
        f"Hosmer-Lemeshow {p_text(assessment['hosmer_lemeshow']['p'])}\n"
        f"Observed/expected {number(ratio, '.2f')}\nSlope {number(slope, '.2f')}"
    )
    axes.text(0.03, 0.98, facts, transform=axes.transAxes, va="top", fontsize=9)
