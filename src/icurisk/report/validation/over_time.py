"""Results by hour of the stay, alerts over whole stays, and results by calendar period."""

from collections.abc import Sequence
from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import listing
from icurisk.report.axes import colour, estimate_arrays, shortened
from icurisk.report.page import WIDE, Block, Cell, Figure, Section, Table, Text
from icurisk.report.style import BLUE, GREY
from icurisk.report.tables import limits, number
from icurisk.report.validation.subgroups import TOO_SMALL_RULE, departures, group_cells
from icurisk.validation.by_hour import WholeStays
from icurisk.validation.by_period import PeriodResults, Periods
from icurisk.validation.statistics.estimates import Estimate, point
from icurisk.validation.subgroups import GroupResults

_MOST_INPUTS, _MOST_TICKS = 5, 12
# An input is named when its share of stays is so far below that of its best period.
_NOTABLE_FALL, _FEWEST_STAYS = 0.25, 20


def hour_sections(found: WholeStays | None) -> list[Section]:
    if found is None:
        return []
    hours = found["hours"]
    labels = [f"{each['hour']:g}" for each in hours]
    rows = [
        {
            "Hour": Cell(each["hour"], "g"),
            **group_cells(each),
            "Threshold": Cell(each["threshold"], ".1%"),
        }
        for each in hours
    ]
    blocks: list[Block] = [
        Text(
            "Each hour's figures are for the stays that were still in the unit then, short stays "
            f"included. {_departures([f'hour {label}' for label in labels], hours, 'At no hour')}"
        ),
        *_figure("by-hour", labels, hours, "Hours since ICU admission"),
        Table("by-hour", f"With 95 % intervals. {TOO_SMALL_RULE}", rows),
    ]
    return [Section("By hour of the stay", blocks), _alerts(found)]


def period_sections(found: Periods | None) -> list[Section]:
    if found is None:
        return []
    periods, kind = found["periods"], found["period"]
    labels = [each["period"] for each in periods]
    rows = [
        {kind.capitalize(): each["period"], **group_cells(each)}
        | ({"Inputs recorded": Cell(each["completeness"], ".0%")} if each["measured"] else {})
        for each in periods
    ]
    sentences = [_departures(labels, periods, f"In no {kind}"), *_falls(periods)]
    if found["undated"]:
        sentences.append(f"Stays without a date, which are left out here: {found['undated']:,}.")
    blocks: list[Block] = [
        Text(" ".join(sentences)),
        *_figure("by-period", labels, periods, f"{kind.capitalize()} of ICU admission"),
    ]
    if periods[0]["measured"]:
        caption = "The share of stays that have each input. Of many, those that vary most."
        draw = partial(_draw_completeness, labels, periods)
        blocks.append(Figure("completeness", caption, draw, (WIDE[0], 2.8)))
    blocks.append(Table("by-period", f"With 95 % intervals. {TOO_SMALL_RULE}", rows))
    return [Section("Over time", blocks)]


def _alerts(found: WholeStays) -> Section:
    own = found["alerts"][0]
    text = (
        f"These figures follow {found['stays']:,} stays with {found['deaths']:,} deaths, up to "
        f"hour {found['last_hour']:g}. The risk is checked at hours 1 and 3, and every "
        f"{found['checked_every']} hours from admission. An alert starts when it reaches the "
        "threshold, and a stay has another only after it has been below. With the model's own "
        f"threshold, a unit of 100 patients has {_with_limits(own['per_100_days'], '.0f')} alerts "
        f"a day, which catch {_with_limits(own['deaths_caught'], '.0%')} of the deaths."
    )
    if own["warning_hours"]["estimate"] is not None:
        warning = _with_limits(own["warning_hours"], ".0f")
        text += f" The first alert comes a median of {warning} hours before the death."
    rows = [
        {
            "Threshold": number(each["threshold"], ".0%") if each["threshold"] else "the model's",
            "Alerts a day per 100 patients": Cell(each["per_100_days"], ".1f"),
            "Deaths caught": Cell(each["deaths_caught"], ".0%"),
            "Survivors with an alert": Cell(each["survivors_alerted"], ".0%"),
            "Died, of those with an alert": Cell(each["died_after_alert"], ".0%"),
            "Median hours of warning": Cell(each["warning_hours"], ".0f"),
        }
        for each in found["alerts"]
    ]
    caption = (
        "With 95 % intervals that allow for a patient's repeated stays. Where the time of a death "
        "is unknown, the warning runs until the last known discharge."
    )
    table = Table("whole-stay-alerts", caption, rows)
    return Section("Alerts over whole stays", [Text(text), table])


def _with_limits(metric: Estimate, form: str) -> str:
    interval = limits(metric, form)
    return number(metric["estimate"], form) + (f" ({interval})" if interval else "")


def _departures(labels: Sequence[str], groups: Sequence[GroupResults], nowhere: str) -> str:
    if not any(group["observed_expected"] for group in groups):
        return "There are too few deaths to judge any of them."
    sides = departures(dict(zip(labels, groups, strict=True)))
    found = [f"{side} died than expected: {listing(ls, most=13)}." for side, ls in sides.items()]
    return " ".join(found) or f"{nowhere} do the deaths differ clearly from those expected."


def _falls(periods: Sequence[PeriodResults]) -> list[str]:
    large, found = [each for each in periods if each["stays"] >= _FEWEST_STAYS], []
    for name in _most_varied(large) if large else ():
        best = max(each["measured"][name] for each in large)
        if low := [e["period"] for e in large if e["measured"][name] < best - _NOTABLE_FALL]:
            found.append(f"Far fewer stays have {name} in {listing(low)}.")
    return found


def _most_varied(periods: Sequence[PeriodResults]) -> list[str]:
    def spread(name: str) -> float:
        return float(np.ptp([each["measured"][name] for each in periods]))

    return sorted(periods[0]["measured"], key=spread, reverse=True)[:_MOST_INPUTS]


def _figure(
    name: str, labels: Sequence[str], groups: Sequence[GroupResults], across: str
) -> list[Figure]:
    def draw(canvas: Canvas) -> None:
        left, right = canvas.subplots(1, 2)
        for axes, title, metrics in (
            (left, "AUROC", [group["auroc"] for group in groups]),
            (right, "Observed / expected deaths", [group["observed_expected"] for group in groups]),
        ):
            value, low, high = estimate_arrays(metrics)
            axes.vlines(range(len(groups)), low, high, color=BLUE, linewidth=1.2)
            axes.plot(value, "o-", color=BLUE, markersize=4, linewidth=0.8)
            axes.set(title=title, xlabel=across)
            _label_across(axes, labels)
        right.axhline(1, color=GREY, linewidth=1, linestyle="--")

    if sum(point(group["auroc"]) >= 0 for group in groups if group["auroc"]) < 2:
        return []
    return [Figure(name, "With 95 % intervals.", draw, (WIDE[0], 3.2))]


def _draw_completeness(
    labels: Sequence[str], periods: Sequence[PeriodResults], canvas: Canvas
) -> None:
    axes = canvas.add_subplot(ylabel="% of stays", ylim=(-3, 103))
    names = _most_varied(periods)
    lines = [
        axes.plot([100 * each["measured"][name] for each in periods], "o-", color=colour(index))[0]
        for index, name in enumerate(names)
    ]
    axes.legend(lines, list(map(shortened, names)), loc="center left", bbox_to_anchor=(1, 0.5))
    _label_across(axes, labels)


def _label_across(axes: Axes, labels: Sequence[str]) -> None:
    long = max(map(len, labels)) > 4
    step = -(-len(labels) // _MOST_TICKS) if long else 1
    axes.set_xticks(
        range(0, len(labels), step),
        labels[::step],
        rotation=45 * long,
        ha="right" if long else "center",
    )
    axes.set_xlim(-0.5, len(labels) - 0.5)
