"""The variables that matter to a model, and their effect curves."""

from collections.abc import Sequence
from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from icurisk.models.explanation.importance import EffectCurve, Importance, VariableEffects
from icurisk.report.axes import panel_grid, shortened
from icurisk.report.page import WIDE, Figure, Section, Table, Text
from icurisk.report.style import BLUE, GREY, INK

_TITLE = "What the model relies on"
_BARS = 20
_PANELS_PER_ROW = 4
_LEVELS = 8


def section(details: VariableEffects) -> Section:
    entries = details["variables"]
    if not entries:
        return Section(_TITLE, [Text("The model gives every stay the same risk.")])
    bars, curved = entries[:_BARS], [entry for entry in entries if "curve" in entry]
    rows = [
        {"Variable": entry["label"], "Importance": entry["importance"], "Share": entry["share"]}
        for entry in entries
    ]
    return Section(
        _TITLE,
        [
            Text(
                f"The log odds of {details['stays']:,} training stays were divided among the "
                "variables by Shapley values. They show what the model does, not what causes "
                "death, and correlated variables share their contribution."
            ),
            Figure(
                "variable-importance",
                "Importance: how far a variable moves the log odds of death, on average.",
                partial(_draw_bars, bars),
                (WIDE[0], 0.9 + 0.24 * len(bars)),
            ),
            Figure(
                "effect-curves",
                "Each variable's contribution to the log odds, along the one of its columns that "
                "explains most of it. Points are means of groups of stays; bands and bars are "
                "interquartile ranges. The dashed line is for stays without a value.",
                partial(_draw_curves, curved),
                (WIDE[0], 0.8 + 2.4 * -(-len(curved) // _PANELS_PER_ROW)),
            ),
            Table(
                "variable-importance", "Importance by variable.", rows, {"Share": ".1%"}, shown=5
            ),
        ],
    )


def _draw_bars(entries: Sequence[Importance], canvas: Canvas) -> None:
    axes = canvas.subplots()
    axes.barh(range(len(entries)), [entry["importance"] for entry in entries], color=BLUE)
    axes.set_yticks(range(len(entries)), [shortened(entry["label"]) for entry in entries])
    axes.set(xlabel="Mean absolute contribution to the log odds", ylim=(len(entries) - 0.4, -0.6))
    axes.grid(visible=False, axis="y")


def _draw_curves(entries: Sequence[Importance], canvas: Canvas) -> None:
    panels = panel_grid(canvas, len(entries), _PANELS_PER_ROW, "Log odds")
    for axes, entry in zip(panels, entries, strict=True):
        axes.set_title(shortened(entry["label"]), fontsize=9.5)
        _draw_curve(axes, entry["curve"])


def _draw_curve(axes: Axes, curve: EffectCurve) -> None:
    points = curve["points"][:_LEVELS] if curve["categorical"] else curve["points"]
    values = [point["value"] for point in points]
    effects, lows, highs = np.reshape(
        [(p["effect"], p["low"], p["high"]) for p in points], (-1, 3)
    ).T
    axes.axhline(0, color=GREY, linewidth=0.8)
    if curve["categorical"]:
        axes.vlines(range(len(points)), lows, highs, color=BLUE, alpha=0.4, linewidth=5)
        axes.plot(range(len(points)), effects, "o", markersize=4)
        labels = [shortened(str(value)) for value in values]
        axes.set_xticks(
            range(len(points)), labels, rotation=55, ha="right", rotation_mode="anchor", fontsize=8
        )
        axes.margins(x=0.2)
    else:
        axes.fill_between(values, lows, highs, color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(values, effects, "o-", markersize=3)
        axes.set_xlabel(shortened(curve["column"]), fontsize=9)
    if curve["missing"]:
        axes.axhline(curve["missing"]["effect"], color=INK, linewidth=1, linestyle="--")
