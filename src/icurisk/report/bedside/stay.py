"""One stay's explanation as it is shown, alone or in a ward."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from icurisk.clinical.dictionary import YES_OR_NO
from icurisk.errors import listing
from icurisk.models.explanation.stay import Contribution, StayExplanation
from icurisk.report.bedside.charts import Chart, readings_chart, risk_chart
from icurisk.report.bedside.values import (
    background,
    latest,
    percent,
    rounded_to_add_up,
    signed,
    tenths,
    what_counts,
)
from icurisk.report.page import Page, Tile

NO_DEVICE = (
    "This is not a medical device. It is for research and silent trials: do not base a "
    "patient's care on it."
)

_REASONS = 3
# In tenths of a percentage point.
_SMALLEST_REASON = 10


@dataclass(frozen=True)
class Line:
    label: str
    value: str
    detail: str
    tenths: int
    chart: Chart | None = None

    @property
    def points(self) -> str:
        return signed(self.tenths)


@dataclass(frozen=True)
class Group:
    heading: Line
    lines: Sequence[Line]
    without_effect: Sequence[str]


@dataclass(frozen=True)
class StayView:
    risk: str
    usual_risk: str
    alert: bool
    tiles: Sequence[Tile]
    notices: Sequence[str]
    groups: Sequence[Group]
    longest_bar: int
    reasons: Sequence[Line]
    """What raises the risk most."""
    course: Chart | None
    change: Line | None
    """Its label is a sentence."""
    changes: Sequence[Line]


@dataclass(frozen=True, kw_only=True)
class StayPage(Page):
    template: ClassVar[str] = "stay.html"
    stay: StayView


def explanation_page(found: StayExplanation) -> StayPage:
    view = stay_view(found)
    when = "" if found["hours"] is None else f" at hour {found['hours']:.0f}"
    summary = [
        f"For stay {found['stay_id']}, the risk of {found['outcome']} is {view.risk}{when}. "
        f"The usual risk is {view.usual_risk}."
    ]
    lines = sorted((line for group in view.groups for line in group.lines), key=_size)
    for verb, sign in (("Raised", 1), ("Lowered", -1)):
        named = [
            f"{line.label}{' not recorded' * (line.value == 'not recorded')} ({line.points})"
            for line in lines
            if sign * line.tenths > 0
        ]
        if named:
            summary.append(f"{verb} most, in percentage points, by: {listing(named[:_REASONS])}.")
    return StayPage(
        title=f"The risk of stay {found['stay_id']}",
        subtitle=f"By the model {found['model']}. {NO_DEVICE}",
        summary=summary + ([view.change.label] if view.change else []),
        sections=(),
        notices=found["notices"],
        simulated=found["simulated"],
        stay=view,
    )


def stay_view(found: StayExplanation) -> StayView:
    entries, hour = found["variables"], found["hours"]
    total = tenths(found["risk"]) - tenths(found["usual_risk"])
    sizes = rounded_to_add_up([entry["points"] for entry in entries], total)
    pairs = list(zip(entries, sizes, strict=True))
    systems = dict.fromkeys(entry["system"] for entry in entries)
    groups = [_group(name, [p for p in pairs if p[0]["system"] == name], found) for name in systems]
    groups = [group for group in groups if group.lines or group.without_effect]
    alert, course = found["risk"] >= found["threshold"], found["course"]
    change, changes = _changes(found)
    at_hour = "" if hour is None else f" at hour {hour:.0f}"
    return StayView(
        risk=percent(found["risk"]),
        usual_risk=percent(found["usual_risk"]),
        alert=alert,
        tiles=[
            Tile("Risk", percent(found["risk"]), f"of {found['outcome']},{at_hour}".rstrip(",")),
            Tile("Usual risk", percent(found["usual_risk"]), f"of all stays{at_hour}"),
            Tile("Threshold", percent(found["threshold"]), "reached" if alert else "not reached"),
        ],
        notices=found["notices"],
        groups=sorted(groups, key=lambda group: -group.heading.tenths),
        longest_bar=max(1, *map(abs, sizes), *(abs(group.heading.tenths) for group in groups)),
        reasons=[
            Line(entry["label"], latest(entry, hour), what_counts(entry), size)
            for entry, size in sorted(pairs, key=lambda pair: -pair[1])[:_REASONS]
            if size >= _SMALLEST_REASON
        ],
        course=course and risk_chart(course["hours"], course["risks"], course["thresholds"]),
        change=change,
        changes=changes,
    )


def _size(line: Line) -> int:
    return -abs(line.tenths)


def _group(system: str, pairs: Sequence[tuple[Contribution, int]], found: StayExplanation) -> Group:
    hour = found["hours"]

    def chart(entry: Contribution) -> Chart | None:
        if hour is None or not any(entry["hours"]) or entry["unit"] == YES_OR_NO:
            return None
        normal = None if entry["variable"] == "Urine" else entry["normal"]
        return readings_chart(entry["hours"], entry["values"], normal, (found["from_hour"], hour))

    lines = [
        Line(entry["label"], latest(entry, hour), background(entry, hour), size, chart(entry))
        for entry, size in sorted(pairs, key=lambda pair: -pair[1])
        if size
    ]
    others = [
        f"{entry['label']} {latest(entry, hour)}".rstrip()
        for entry, size in pairs
        if entry["measured"] and not size
    ]
    return Group(Line(system, "", "", sum(size for _, size in pairs)), lines, others)


def _changes(found: StayExplanation) -> tuple[Line | None, list[Line]]:
    change, hour = found["change"], found["hours"]
    if change is None or hour is None:
        return None, []
    total = tenths(found["risk"]) - tenths(change["risk"])
    span = hour - change["hour"]
    verb = "rose" if total > 0 else "fell"
    moved = f"{verb} from {percent(change['risk'])} to" if total else "stayed at"
    sentence = f"In the last {span:.0f} hours, the risk {moved} {percent(found['risk'])}."
    entries = [entry for entry in found["variables"] if entry["variable"] in change["points"]]
    sizes = [round(10 * change["points"][entry["variable"]]) for entry in entries]
    largest = max(map(abs, sizes), default=0)
    lines = [
        Line(entry["label"], _then_and_now(entry, change["hour"], hour), "", size)
        for entry, size in zip(entries, sizes, strict=True)
        if size and abs(size) >= largest / 10
    ]
    lines = sorted(lines, key=_size)[: 2 * _REASONS]
    if rest := total - sum(line.tenths for line in lines):
        lines.append(Line("Time in the unit, and smaller changes", "", "", rest))
    return Line(sentence, f"{span:.0f}\u00a0h", "", total), lines


def _then_and_now(entry: Contribution, earlier: float, hour: float) -> str:
    then, now = latest(entry, earlier), latest(entry, hour)
    if then == now:
        new = any(time > earlier for time in entry["hours"])
        return f"still {now}" if new else f"{now}, no new reading"
    return then.removesuffix(f"\u00a0{entry['unit']}") + f" → {now}"
