"""A severity score, and its published risk or the reason for none, for each stay of a cohort."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.eligibility import ADULT_AGE, exclusion_reasons
from icurisk.feature_sets.worst_values import event_measurements
from icurisk.scores.from_table import table_measurements
from icurisk.scores.measurements import DAY_HOURS, Measurements
from icurisk.scores.points_table import PointsTable, points_table
from icurisk.scores.scorer import (
    MOSTLY_MISSING,
    Points,
    award_points,
    published_risk,
    why_no_risk,
)
from icurisk.sources.cohort import Cohort
from icurisk.spec import Spec

NO_SCORE = "the score is empty"


@dataclass(frozen=True)
class Scored:
    title: str
    table: pl.DataFrame
    """For each stay: `stay_id`, `score`, `risk`, `missing_items`, each item's points and `note`."""
    reasons: pl.Series
    """Why a stay has no score at all, or null."""
    partial: tuple[str, ...] = ()
    """The items that the source lacks for everyone."""
    no_risk: str | None = None
    """Why no stay has a risk, if none can."""
    remarks: tuple[str, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)


def measure_and_award(
    cohort: Cohort, table: PointsTable, spec: Spec, hours: float, familiar: bool = False
) -> tuple[Measurements, Points]:
    """Refuses a source that has none of the score's items."""
    found = Measurements(cohort.stays.height)
    if cohort.layout in ("table", "export"):
        found = table_measurements(cohort, table, spec)
    if cohort.layout != "table":
        charted = event_measurements(cohort, table, hours, familiar)
        found.readings |= charted.readings
        found.dropped |= charted.dropped
    points = award_points(table, found)
    if len(points.lacking) == len(table.items):
        raise InputError(
            f"{cohort.name}: holds no {table.title} item, such as {listing(table.items, most=3)}. "
            "Say which column is which under [variables] in --spec"
            + (", or name an existing score with --score." if table.title == "SAPS II" else ".")
        )
    return found, points


def given_score(cohort: Cohort, spec: Spec) -> Floats:
    """The SAPS II score in the user's own column."""
    if spec.score not in cohort.columns.columns:
        raise UsageError(f"{cohort.name} has no column '{spec.score}' (--score).")
    return cohort.columns[spec.score].cast(pl.Float64).to_numpy()


def source_remarks(cohort: Cohort, table: PointsTable, found: Measurements) -> list[str]:
    """What a reader should know of how the items were obtained."""
    remarks = list(found.remarks)
    for variable, remark in table.remarks_without.items():
        computed = table.items.keys() - found.points
        if not found.holds(variable) and any(variable in table.variables(i) for i in computed):
            remarks.append(remark)
    if cohort.layout != "table":
        if cohort.diagnoses is not None and "chronic_disease" in table.items:
            remarks.append(
                "Chronic diseases include the diagnoses of the current admission, which are coded "
                "at discharge: at the bedside they may not yet be known."
            )
        remarks.append(
            "The Glasgow Coma Scale is taken as charted, under sedation and intubation too, so it "
            "may earn more points than the score's authors meant."
        )
    return remarks


def score_cohort(name: str, cohort: Cohort, spec: Spec, hours: float | None = None) -> Scored:
    """Score the first `hours`: by default a day, or `spec.hours` if the data ends sooner."""
    table = points_table(name)
    hours = hours or min(spec.hours or DAY_HOURS, DAY_HOURS)
    reasons = exclusion_reasons(cohort, hours, keep_short_stays=True)
    if spec.score is not None and table.title == "SAPS II":
        return _from_column(table, cohort, given_score(cohort, spec), reasons)
    found, points = measure_and_award(cohort, table, spec, hours)
    score = points.total()
    reasons = _first_of(reasons, {"no item was measured": np.isnan(score)})

    no_risk = why_no_risk(points, found)
    if no_risk is None and hours != DAY_HOURS and cohort.layout != "table":
        no_risk = f"the published equation holds for the first 24 hours, not {hours:g}"
    if no_risk is None:
        risk, unknown = published_risk(table, score, found)
        child = found.highest("Age") < ADULT_AGE
        doubts = {f"aged under {ADULT_AGE}": child, MOSTLY_MISSING: points.mostly_missing()}
        notes = _first_of(reasons, doubts | dict(unknown))
    else:
        risk, notes = np.full(len(score), np.nan), reasons.fill_null(no_risk)

    scored = reasons.is_null().to_numpy()
    rows = cohort.stays.select(
        "stay_id",
        _where(scored, "score", score).cast(pl.Int64),
        _where(notes.is_null().to_numpy(), "risk", risk),
        points.missing_items().alias("missing_items").set(reasons.is_not_null(), None),
        *(_where(scored, f"{item}_points", p).cast(pl.Int64) for item, p in points.by_item.items()),
        note=notes,
    )
    remarks = tuple(source_remarks(cohort, table, found))
    return Scored(table.title, rows, reasons, points.lacking, no_risk, remarks, found.dropped)


def _from_column(table: PointsTable, cohort: Cohort, score: Floats, reasons: pl.Series) -> Scored:
    reasons = _first_of(reasons, {NO_SCORE: np.isnan(score)})
    scored = reasons.is_null().to_numpy()
    risk, _ = published_risk(table, score, Measurements(len(score)))
    rows = cohort.stays.select(
        "stay_id",
        _where(scored, "score", score),
        _where(scored, "risk", risk),
        missing_items=pl.lit(None, pl.String),
        note=reasons,
    )
    return Scored(table.title, rows, reasons)


def _first_of(reasons: pl.Series, marks: dict[str, Bools]) -> pl.Series:
    """The reasons, filled in with the first that marks each stay."""
    for reason, marked in marks.items():
        reasons = reasons.set(reasons.is_null() & pl.Series(marked), reason)
    return reasons


def _where(keep: Bools, name: str, values: Floats) -> pl.Series:
    return pl.Series(name, np.where(keep, values, np.nan), nan_to_null=True)
