"""A stay's readings, risks and times in a clinician's words."""

from collections.abc import Sequence

import numpy as np

from icurisk.clinical.dictionary import YES_OR_NO
from icurisk.clinical.harm import Side, harms
from icurisk.models.explanation.stay import Contribution
from icurisk.report.tables import number

_URINE_HOURS = 24
_UNSAID_UNITS = ("", YES_OR_NO, "pH", "fraction")


def percent(risk: float) -> str:
    """No risk is shown as 0 or 100 %, since neither is ever certain."""
    return number(min(max(risk, 0.001), 0.999), ".1%")


def tenths(risk: float) -> int:
    """The tenths of a percentage point that `percent` shows."""
    return round(float(format(min(max(risk, 0.001), 0.999), ".1%")[:-1]) * 10)


def rounded_to_add_up(points: Sequence[float], total: int) -> list[int]:
    """Tenths of a point that add up to `total`. Those that rounding moved most give way."""
    exact = 10 * np.asarray(points)
    rounded = exact.round()
    for _ in range(abs(left := total - int(rounded.sum())) if exact.any() else 0):
        step = np.sign(left)
        rounded[np.argmax(np.where(exact == 0, -np.inf, step * (exact - rounded)))] += step
    return [int(each) for each in rounded]


def signed(count: int) -> str:
    """Tenths of a point, as points."""
    return number(count / 10, "+.1f") if count else "0.0"


def duration(hours: float) -> str:
    if hours < 1:
        return f"{max(hours, 0) * 60:.0f}\u00a0min"
    return f"{hours:.0f}\u00a0h" if hours < 48 else f"{hours / 24:.0f}\u00a0days"


def figure(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "not recorded"
    return number(value, ",.0f" if abs(value) >= 100 else ".3g")


def latest(entry: Contribution, hour: float | None) -> str:
    """The value that a clinician would quote at this hour."""
    unit = "" if entry["unit"] in _UNSAID_UNITS else f"\u00a0{entry['unit']}"
    if "value" in entry:
        return figure(entry["value"]) + unit * isinstance(entry["value"], float)
    pairs = zip(entry["hours"], entry["values"], strict=True)
    known = [(time, value) for time, value in pairs if hour is not None and time <= hour]
    if entry["lasts"] and hour is not None and (not known or hour - known[-1][0] > entry["lasts"]):
        return "no longer charted" if known else "none charted"
    if not known or hour is None:
        return "" if entry["measured"] and not entry["hours"] else "not recorded"
    if entry["unit"] == YES_OR_NO:
        return "yes" if known[-1][1] else "no"
    if entry["variable"] == "Urine":
        total = sum(value for time, value in known if time > max(hour - _URINE_HOURS, 0))
        return f"{figure(total)}{unit} in {min(hour, _URINE_HOURS):.0f}\u00a0h"
    return figure(known[-1][1]) + unit


def background(entry: Contribution, hour: float | None) -> str:
    """What else is needed to check a contribution: the reading's age and the range before it."""
    values = entry["values"]
    if "value" in entry or not values or hour is None:
        typical = entry.get("typical")
        return "" if typical is None else f"typically {figure(typical)}"
    parts = [f"{duration(age)} earlier"] if (age := hour - entry["hours"][-1]) >= 1 else []
    if min(values) < max(values) and entry["unit"] != YES_OR_NO and entry["variable"] != "Urine":
        parts.append(f"range {figure(min(values))} to {figure(max(values))}")
    return "; ".join(parts)


def what_counts(entry: Contribution) -> str:
    """For a variable that raises the risk, where its latest reading does not show why."""
    values, normal = entry["values"], entry["normal"]
    if "value" in entry or not values or normal is None or entry["variable"] == "Urine":
        return ""

    def beyond(value: float) -> float:
        return max(normal[0] - value, value - normal[1], 0)

    worst = max(values, key=beyond)
    if beyond(worst):
        return f"was {figure(worst)}" if beyond(worst) > 2 * beyond(values[-1]) else ""
    if min(values) < max(values):
        return f"normal, {figure(min(values))} to {figure(max(values))}"
    margin = (normal[1] - normal[0]) / 4
    if worst < normal[0] + margin and _is_harmful(entry, "low"):
        return "low normal"
    return "high normal" if worst > normal[1] - margin and _is_harmful(entry, "high") else "normal"


def _is_harmful(entry: Contribution, side: Side) -> bool:
    harm = harms().get(entry["variable"])
    return harm is not None and side in harm.scales
