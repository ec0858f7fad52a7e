"""The page that explains one stay's risk."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

from icurisk.errors import listing
from icurisk.models.explanation.stay import Contribution, StayExplanation
from icurisk.report.page import WIDE, Figure, Page, Section, Table, Text, Tile
from icurisk.report.performance_plots import panel_grid, shortened
from icurisk.report.style import BLUE, GREY, INK, RED
from icurisk.report.tables import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_SHOWN = 14
_PANELS = 9
_PANELS_PER_ROW = 3
_NEGLIGIBLE = 0.005
_YES_OR_NO = "0/1"


def explanation_page(found: StayExplanation) -> Page:
    contributing = [
        entry for entry in found["variables"] if abs(entry["contribution"]) >= _NEGLIGIBLE
    ]
    risk, typical, threshold = (
        number(value, ".1%") for value in (found["risk"], found["typical_risk"], found["threshold"])
    )
    summary = [
        f"Stay {found['stay_id']} has a risk of death in hospital of {risk}, against {typical} "
        "for a stay in which every variable is typical."
    ]
    for verb, sign in (("Raised", 1), ("Lowered", -1)):
        labels = [_named(entry) for entry in contributing if sign * entry["contribution"] > 0]
        summary += [f"{verb} most by: {listing(labels[:3])}."] if labels else []
    window = "" if found["hours"] is None else f", from its first {found['hours']:g} hours"
    side = "reaches it" if found["risk"] >= found["threshold"] else "is below it"
    return Page(
        title=f"The risk of stay {found['stay_id']}",
        subtitle=f"By the model {found['model']}{window}",
        summary=summary,
        notices=found["notices"],
        tiles=[
            Tile("Risk", risk, "of death in hospital"),
            Tile("A typical stay", typical, "every variable at its training median"),
            Tile("The model's threshold", threshold, f"this stay {side}"),
        ],
        simulated=found["simulated"],
        sections=[
            _contributions(found, contributing[:_SHOWN]),
            *_courses(contributing, found["hours"]),
        ],
    )


def _named(entry: Contribution) -> str:
    return shortened(entry["label"]) + ("" if entry["measured"] else " (not recorded)")


def _contributions(found: StayExplanation, shown: Sequence[Contribution]) -> Section:
    steps = [(_named(entry), entry["contribution"]) for entry in shown]
    rows = [_row(entry["label"], _described(entry), entry["contribution"]) for entry in shown]
    others = found["variables"][len(shown) :]
    if others:
        steps.append((f"{len(others)} more", sum(entry["contribution"] for entry in others)))
        rows.append(_row(steps[-1][0], "", steps[-1][1]))
    start = _row(
        "A typical stay", f"risk {number(found['typical_risk'], '.1%')}", found["typical_logit"]
    )
    end = _row("Total", f"risk {number(found['risk'], '.1%')}", found["logit"])
    return Section(
        "What raises and lowers the risk",
        [
            Text(
                "The contributions are Shapley values, and add up to the model's own log odds. "
                "They show what the model does, not what a treatment would change."
            ),
            Figure(
                "contributions",
                "From a typical stay (dashed) to this one (solid). Red raises the risk, and blue "
                "lowers it.",
                partial(_draw_steps, found["typical_logit"], steps),
                (WIDE[0], 1.0 + 0.28 * len(steps)),
            ),
            Table(
                "contributions", "The same, in numbers.", [start, *rows, end], {"Log odds": "+.2f"}
            ),
        ],
    )


def _row(variable: str, value: str, log_odds: float) -> dict[str, object]:
    return {"Variable": variable, "This stay": value, "Log odds": log_odds}


def _described(entry: Contribution) -> str:
    unit = f" {entry['unit']}".rstrip()
    if not entry["measured"]:
        return "not recorded"
    if "value" in entry:
        return f"{_text(entry['value'])}{unit}; typically {_text(entry['typical'])}"
    values = entry["values"]
    if entry["unit"] == _YES_OR_NO:
        hours = [hour for hour, value in zip(entry["hours"], values, strict=True) if value]
        return f"from hour {hours[0]:.0f} to {hours[-1]:.0f}" if hours else "no"
    if len(set(values)) > 1:
        return f"{_text(min(values))} to {_text(max(values))}{unit}; last {_text(values[-1])}"
    return f"{_text(values[0])}{unit}" if values else ""


def _text(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "not recorded"
    return number(value, ",.0f" if abs(value) >= 100 else ".3g")


def _draw_steps(start: float, steps: Sequence[tuple[str, float]], canvas: "Canvas") -> None:
    labels, sizes = zip(*steps, strict=True)
    *lefts, end = accumulate(sizes, initial=start)
    axes = canvas.subplots()
    axes.use_sticky_edges = False
    bars = axes.barh(range(len(steps)), sizes, left=lefts, color=[_colour(size) for size in sizes])
    axes.bar_label(bars, [number(size, "+.2f") for size in sizes], padding=3, fontsize=9)
    axes.axvline(start, color=GREY, linewidth=1, linestyle="--")
    axes.axvline(end, color=INK, linewidth=1)
    axes.set_yticks(range(len(steps)), labels)
    axes.set(xlabel="Log odds of death", ylim=(len(steps) - 0.4, -0.6), xmargin=0.08)
    axes.grid(visible=False, axis="y")


def _colour(contribution: float) -> str:
    return RED if contribution > 0 else BLUE


def _courses(contributing: Sequence[Contribution], hours: float | None) -> list[Section]:
    charted = [e for e in contributing if any(e["hours"]) and e["unit"] != _YES_OR_NO][:_PANELS]
    if hours is None or not charted:
        return []
    figure = Figure(
        "time-series",
        "The readings of the variables that contribute most. The normal range is shaded.",
        partial(_draw_courses, charted, hours),
        (WIDE[0], 2.3 * -(-len(charted) // _PANELS_PER_ROW)),
    )
    return [Section("The course of the stay", [figure])]


def _draw_courses(entries: Sequence[Contribution], hours: float, canvas: "Canvas") -> None:
    panels = panel_grid(canvas, len(entries), _PANELS_PER_ROW)
    for axes, entry in zip(panels, entries, strict=True):
        if entry["normal"]:
            axes.axhspan(*entry["normal"], color="#009e73", alpha=0.14, linewidth=3)
        colour = _colour(entry["contribution"])
        axes.plot(entry["hours"], entry["values"], "o-", color=colour, markersize=3, linewidth=1)
        axes.set_title(f"{shortened(entry['label'])}  {number(entry['contribution'], '+.2f')}")
        axes.set(xlim=(-0.02 * hours, 1.02 * hours), ylabel=entry["unit"])
    canvas.supxlabel("Hours since ICU admission", fontsize=10)
