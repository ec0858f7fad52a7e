"""Why a stay has its risk, and how that risk came about."""

from collections.abc import Iterator, Sequence
from typing import NotRequired, TypedDict

import numpy as np
import polars as pl
from scipy.special import expit, logit

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import variables as charted_variables
from icurisk.clinical.harm import harms
from icurisk.clinical.organ_systems import system_of
from icurisk.feature_sets.hourly.signals import BEFORE_STAY_HOURS
from icurisk.feature_sets.hourly.summaries import WINDOW_HOURS
from icurisk.models.course import features_at, risks_at
from icurisk.models.explanation.attribution import Attribution, attribute, changes
from icurisk.models.explanation.readings import Readings, Shown
from icurisk.models.explanation.variables import Variables
from icurisk.models.hourly_blend import HourlyBlend
from icurisk.models.moments import FIRST_HOUR, moments_within
from icurisk.models.prediction import Prediction
from icurisk.models.risk_model import RiskModel
from icurisk.sources.cohort import Cohort

RECENT_HOURS = 6.0

_COURSE_POINTS = 48


class Contribution(TypedDict):
    """What a variable adds to the risk, with its readings as `hours` and `values`."""

    variable: str
    label: str
    system: str
    unit: str
    normal: tuple[float, float] | None
    points: float
    """Percentage points, from the usual risk."""
    contribution: float
    """Log odds, from a typical stay."""
    measured: bool
    lasts: float | None
    """For a treatment, the hours after its last entry at which the model takes it as ended."""
    hours: list[float]
    values: list[float]
    value: NotRequired[float | str | None]
    typical: NotRequired[float | str | None]
    """`value` and `typical` are there where the model sees one value, and not a series."""


class Course(TypedDict):
    hours: list[float]
    risks: list[float | None]
    thresholds: list[float]


class Change(TypedDict):
    """An earlier `hour` with its `risk`, and the points that each variable has added since."""

    hour: float
    risk: float
    points: dict[str, float]


class StayExplanation(TypedDict):
    """The `points` of the `variables` lead from `usual_risk` to `risk`.

    Their `contribution`s lead from `typical_logit` to `logit`.
    """

    stay_id: str
    outcome: str
    risk: float
    usual_risk: float
    threshold: float
    logit: float
    typical_risk: float
    typical_logit: float
    hours: float | None
    """The hour that the risk is for."""
    from_hour: float
    """Where the model's window starts."""
    variables: list[Contribution]
    course: Course | None
    change: Change | None
    model: str
    notices: list[str]
    simulated: bool


def explain_stays(
    model: RiskModel, prediction: Prediction, rows: Ints, notices: Sequence[str] = ()
) -> list[StayExplanation]:
    """Explain these rows of the cohort, to each of which the prediction gave one risk."""
    if not len(rows):
        return []
    data, variables = prediction.dataset, Variables.of(model)
    cohort, judged = data.cohort.take(rows), prediction.moments[rows]
    values = data.features.values[np.searchsorted(data.rows, rows)]
    hours, timed = judged["hour"].to_numpy(), cohort.source.time_series
    readings, usual_risks = Readings(variables, cohort), _usual_risks(model, hours)
    attributions = attribute(variables, values, usual_risks, cohort)
    courses: list[Course | None] = [None] * len(rows)
    recent: list[Change | None] = [None] * len(rows)
    if model.any_hour:
        courses = [*_courses(model, cohort, hours, prediction.threshold)]
        recent = [*_changes(variables, cohort, hours, values)]

    def explained(stay: int) -> StayExplanation:
        row, hour, usual = values[stay], float(hours[stay]), float(usual_risks[stay])
        found = attributions[stay]
        start = max(hour - WINDOW_HOURS, 0) if model.any_hour and timed else 0.0
        entries = [
            _contribution(
                variables, p, row, found, _in_window(readings, model, stay, p, start, hour)
            )
            for p in np.flatnonzero(~variables.hidden).tolist()
        ]
        for entry in entries:
            if meaning := cohort.meanings.get(entry["variable"]):
                entry["system"] = system_of(meaning.variable)
        note = judged["note"][stay]
        return {
            "stay_id": cohort.stays["stay_id"][stay],
            "outcome": model.outcome,
            "risk": judged["risk"][stay],
            "usual_risk": usual,
            "threshold": judged["threshold"][stay],
            "logit": found.typical_logit + float(found.contributions.sum()),
            "typical_risk": float(expit(found.typical_logit)),
            "typical_logit": found.typical_logit,
            "hours": hour if timed else None,
            "from_hour": start,
            "variables": sorted(entries, key=lambda entry: -abs(entry["points"])),
            "course": courses[stay],
            "change": recent[stay],
            "model": model.name,
            "notices": [*([f"Trust this risk less: {note}."] if note else []), *notices],
            "simulated": cohort.simulated,
        }

    return list(map(explained, range(len(rows))))


def _usual_risks(model: RiskModel, hours: Floats) -> Floats:
    """The death rate of the stays that were in the unit then, moved to that of a recalibration."""
    latest = (model.training, *model.recalibrations)[-1]
    rate = latest["deaths"] / latest["stays"]
    if not isinstance(model.blend, HourlyBlend):
        return np.full(len(hours), rate)
    trained, at_own_hour = map(model.blend.death_rate_at, (hours, np.array([model.hours])))
    moved: Floats = expit(logit(trained) - logit(at_own_hour) + logit(rate))
    return moved if model.recalibrations else trained


def _in_window(
    readings: Readings, model: RiskModel, stay: int, position: int, start: float, end: float
) -> Shown:
    """A model for any hour also carries the last reading of the day before into its window."""
    found = readings.of(stay, position, start, end)
    if len(found.hours) or not model.any_hour:
        return found
    before = readings.of(stay, position, start - BEFORE_STAY_HOURS, end)
    return Shown(before.signal, before.hours[-1:], before.values[-1:])


def _contribution(
    variables: Variables, position: int, row: Floats, found: Attribution, shown: Shown
) -> Contribution:
    model, signal, columns = variables.model, shown.signal, variables.columns(position)
    summarised = model.feature_set not in ("table", "saps2") and not model.score
    charted = signal.name in charted_variables() and signal.name != "Age"
    is_series = summarised and (len(shown.hours) > 0 or charted)
    harm = harms().get(signal.name) if model.any_hour else None
    entry: Contribution = {
        "variable": signal.name,
        "label": signal.label,
        "system": system_of(signal.name),
        "unit": signal.unit,
        "normal": signal.normal,
        "points": float(found.points[position]),
        "contribution": float(found.contributions[position]),
        "measured": len(shown.hours) > 0
        or (not is_series and bool(np.nan_to_num(row[columns]).any())),
        "lasts": harm.lasts if harm else None,
        "hours": shown.hours.tolist(),
        "values": shown.values.tolist(),
    }
    if len(columns) == 1 and not is_series:
        levels = model.columns[columns[0]].levels
        value, typical = (
            None if np.isnan(each) else levels[int(each)] if levels else float(each)
            for each in (row[columns[0]], variables.typical_stay()[columns[0]])
        )
        entry |= {"measured": value is not None, "value": value, "typical": typical}
    return entry


def _courses(
    model: RiskModel, cohort: Cohort, ends: Floats, threshold: float | None
) -> Iterator[Course]:
    steps = np.ceil(ends / _COURSE_POINTS)
    grids = [
        [*np.arange(FIRST_HOUR, end, step), end] for end, step in zip(ends, steps, strict=True)
    ]
    stays, hours = np.repeat(np.arange(len(ends)), list(map(len, grids))), np.concatenate(grids)
    asked = pl.DataFrame({"stay": stays.astype(np.uint32), "hour": hours})
    found = moments_within(model, cohort, asked).hstack(risks_at(model, cohort, stays, hours, 1))
    given = pl.col("reason").is_null() | pl.col("stay").is_last_distinct()
    for part in found.with_columns(pl.when(given).then("risk")).partition_by("stay"):
        yield {
            "hours": part["hour"].to_list(),
            "risks": part["risk"].to_list(),
            "thresholds": [threshold or each for each in part["threshold"]],
        }


def _changes(
    variables: Variables, cohort: Cohort, hours: Floats, values: Floats
) -> Iterator[Change | None]:
    model, earlier = variables.model, np.maximum(hours - RECENT_HOURS, FIRST_HOUR)
    before = features_at(model, cohort, np.arange(len(hours)), earlier)
    found = changes(variables, before, values)
    for stay, risk in enumerate(model.risk(before).tolist()):
        if hours[stay] - earlier[stay] < 1:
            yield None
            continue
        points = zip(variables.names, found[stay], strict=True)
        moved = {name: float(each) for name, each in points if each}
        yield {"hour": float(earlier[stay]), "risk": risk, "points": moved}
