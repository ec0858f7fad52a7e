"""Drawing a nomogram."""

from collections.abc import Sequence
from textwrap import fill
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from icurisk.models.equation.extraction import Equation
from icurisk.models.equation.nomogram import Mark, Nomogram, Scale
from icurisk.report.axes import shortened
from icurisk.report.page import WIDE, Figure
from icurisk.report.style import BLUE, INK, LIGHT, RED

# Heights are in lines of text, and widths in points of the nomogram.
_LINE_INCHES, _CHARACTER_WIDTH, _LEFT = 0.165, 0.92, -36


class _Line(NamedTuple):
    title: str
    marks: list[tuple[Mark, int]]
    """Each with the tier of its label: 1 above the line, and 0, -1... below it."""
    colour: str = INK
    missing: float | None = None


def nomogram_figure(nomogram: Nomogram, equation: Equation) -> Figure:
    highest = nomogram["highest_total"]
    step = next(size for size in (10, 20, 25, 50, 100, 200, 500, highest) if highest / size <= 13)
    totals = [
        Mark(label=f"{t:g}", points=t / highest * 100) for t in np.arange(0, highest, step).tolist()
    ]
    risks = [mark | {"points": mark["points"] / highest * 100} for mark in nomogram["risks"]]
    points = [Mark(label=str(each), points=each) for each in range(0, 101, 10)]
    lines = [
        _Line("Points", _tiers(points), BLUE),
        *(line for scale in nomogram["scales"] for line in _lines(scale)),
        _Line("Total points", _tiers([*totals, Mark(label="", points=100)]), BLUE),
        _Line("Risk (%)", _tiers(risks), BLUE),
    ]
    depths = [
        max(1.7 - min((t for _, t in line.marks), default=1), 0.7 + line.title.count("\n"))
        for line in lines
    ]
    tops = np.cumsum([1.6, *(depth + 1.5 for depth in depths)])

    def draw(canvas: Canvas) -> None:
        canvas.set_layout_engine("none")
        axes = canvas.add_axes((0, 0, 1, 1), xlim=(_LEFT, 106), ylim=(tops[-1] - 1, 0))
        axes.set_axis_off()
        axes.vlines(range(0, 101, 10), tops[0], tops[-3] - 1.6, color=LIGHT, linewidth=0.6)
        for line, y in zip(lines, tops, strict=False):
            _draw_line(axes, line, y)

    caption = (
        "Nomogram. Find each value on its scale, and read its points at the top. Add the points, "
        "and read the risk under the total. Scales cover the middle 99 % of training values. "
        "A scale that turns back goes on in the next line."
    )
    if any(scale["given"] for scale in nomogram["scales"]):
        caption += (
            " Where a predictor has several scales, use only the one that fits the patient, or "
            "read between the two nearest."
        )
    if any(scale["if_missing"] is not None for scale in nomogram["scales"]):
        caption += " A red diamond gives the points for a missing value."
    if not all(entry["required"] for entry in equation["inputs"]):
        caption += " The equation says how other missing values are filled in."
    return Figure("nomogram", caption, draw, (WIDE[0], _LINE_INCHES * (tops[-1] - 1)))


def _lines(scale: Scale) -> list[_Line]:
    title = shortened(scale["name"], 34)
    if scale["given"]:
        title += "\n" + fill(f"if {scale['given']}", 36, max_lines=3)
    first, *others = scale["runs"]
    return [
        _Line(title, _tiers(first, scale["named"]), INK, scale["if_missing"]),
        *(_Line(f"{shortened(scale['name'], 24)}, continued", _tiers(run)) for run in others),
    ]


def _tiers(marks: Sequence[Mark], every: bool = False) -> list[tuple[Mark, int]]:
    """A place for each label where it covers no other. A number with no room is left out."""
    placed: list[tuple[Mark, int]] = []

    def half_width(mark: Mark) -> float:
        return _CHARACTER_WIDTH * len(shortened(mark["label"])) / 2 + 0.35

    for index, mark in enumerate([*marks[:1], *marks[:0:-1][:1], *marks[1:-1]]):
        near = {
            tier
            for other, tier in placed
            if abs(other["points"] - mark["points"]) < half_width(mark) + half_width(other)
        }
        if not near or every or index < 2:
            placed.append(
                (mark, next(tier for tier in range(1, -len(marks), -1) if tier not in near))
            )
    return placed


def _draw_line(axes: Axes, line: _Line, y: float) -> None:
    weight = "bold" if line.colour == BLUE else "normal"
    axes.text(
        _LEFT + 0.5, y - 0.45, line.title, va="top", fontsize=9.5, color=line.colour, weight=weight
    )
    places = [mark["points"] for mark, _ in line.marks]
    if not places:
        return
    axes.hlines(y, min(places), max(places), color=line.colour, linewidth=1.1)
    ends = [y - 0.3 if tier == 1 else y + 0.3 for _, tier in line.marks]
    axes.vlines(places, y, ends, color=line.colour, linewidth=1)
    for mark, tier in line.marks:
        height = y - 0.8 if tier == 1 else y + 0.9 - tier
        axes.text(
            mark["points"], height, shortened(mark["label"]), ha="center", va="center", fontsize=8.5
        )
    if line.missing is not None:
        axes.plot(line.missing, y, "D", color=RED, markersize=4)
