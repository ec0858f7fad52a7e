"""A severity score, and its published risk or the reason for none, for each stay of a cohort."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.eligibility import ADULT_AGE, exclusion_reasons
from icurisk.feature_sets.worst_values import add_events
from icurisk.scores.derivation import derive
from icurisk.scores.from_columns import column_measurements, table_gases
from icurisk.scores.measurements import Measurements
from icurisk.scores.points_table import PointsTable, points_table
from icurisk.scores.scorer import (
    MOSTLY_MISSING,
    Points,
    award_points,
    published_risk,
    why_no_risk,
)
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions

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
    cohort: Cohort, table: PointsTable, hours: float, assume_recorded: bool = False
) -> tuple[Measurements, Points]:
    """The score's inputs and points until `hours`. Refuses a source with none of its items.

    Use `assume_recorded` for data like a model's training data: a variable without any reading
    then counts as not measured in these stays, and not as absent from the source.
    """
    found = column_measurements(cohort, table)
    if cohort.source.time_series:
        derive(found, add_events(found, cohort, table, hours, assume_recorded))
    else:
        derive(found, table_gases(found))
    points = award_points(table, found)
    if len(points.lacking) == len(table.items):
        raise InputError(
            f"{cohort.name}: holds no {table.title} item, such as {listing(table.items, most=3)}. "
            "Say which column is which under [variables] in --spec"
            + (", or name an existing score with --score." if table.score_option else ".")
        )
    return found, points


def given_score(cohort: Cohort, column: str) -> Floats:
    """The SAPS II score in the user's own column."""
    if column not in cohort.columns.columns:
        raise UsageError(f"{cohort.name} has no column '{column}' (--score).")
    return cohort.columns[column].cast(pl.Float64).to_numpy()


def source_remarks(cohort: Cohort, table: PointsTable, found: Measurements) -> list[str]:
    """What a reader should know of how the items were obtained."""
    remarks, read = list(found.remarks), table.variables(without=found.points)
    without = table.remarks_without.items()
    remarks += [remark for name, remark in without if name in read and not found.holds(name)]
    if cohort.diagnoses is not None and "ChronicDisease" in read:
        remarks.append(
            "Chronic diseases include the diagnoses of the current admission, which are coded "
            "at discharge: at the bedside they may not yet be known."
        )
    if cohort.source.time_series and "GCS" in read:
        remarks.append(
            "The Glasgow Coma Scale is taken as charted, under sedation and intubation too, so it "
            "may earn more points than the score's authors meant."
        )
    return remarks


def score_cohort(
    name: str, cohort: Cohort, options: ReadingOptions, hours: float | None = None
) -> Scored:
    """Score until `hours`: by default the score's own window, or `options.hours` if shorter."""
    table = points_table(name)
    end = table.window[1]
    hours = hours or min(options.hours or end, end)
    reasons = exclusion_reasons(cohort, hours, keep_short_stays=True)
    if options.score is not None and table.score_option:
        return _from_column(table, cohort, given_score(cohort, options.score), reasons)
    found, points = measure_and_award(cohort, table, hours)
    score = points.total()
    reasons = _first_of(reasons, {"no item was measured": np.isnan(score)})

    no_risk = why_no_risk(points, found)
    if no_risk is None and hours != end and cohort.source.time_series:
        no_risk = f"the published equation holds for the first {end:g} hours, not {hours:g}"
    if no_risk is None:
        child = found.highest("Age") < ADULT_AGE
        doubts = {f"aged under {ADULT_AGE}": child, MOSTLY_MISSING: points.mostly_missing()}
        notes = _first_of(reasons, doubts)
    else:
        notes = reasons.fill_null(no_risk)
    risks, notes = _risks(table, score, found, notes)

    scored = reasons.is_null().to_numpy()
    whole = all(p % 1 == 0 for item in table.items for p in table.possible_points(item))
    number = pl.Int64 if whole else pl.Float64
    rows = cohort.stays.select(
        "stay_id",
        _where(scored, "score", score).cast(number),
        *risks,
        points.missing_items().alias("missing_items").set(reasons.is_not_null(), None),
        *(_where(scored, f"{item}_points", p).cast(number) for item, p in points.by_item.items()),
        note=notes,
    )
    remarks = tuple(source_remarks(cohort, table, found))
    return Scored(table.title, rows, reasons, points.lacking, no_risk, remarks, found.dropped)


def _from_column(table: PointsTable, cohort: Cohort, score: Floats, reasons: pl.Series) -> Scored:
    reasons = _first_of(reasons, {NO_SCORE: np.isnan(score)})
    risks, notes = _risks(table, score, Measurements(len(score)), reasons)
    rows = cohort.stays.select(
        "stay_id",
        _where(reasons.is_null().to_numpy(), "score", score),
        *risks,
        missing_items=pl.lit(None, pl.String),
        note=notes,
    )
    return Scored(table.title, rows, reasons)


def _risks(
    table: PointsTable, score: Floats, found: Measurements, notes: pl.Series
) -> tuple[list[pl.Series], pl.Series]:
    """A column for each equation, blank for a stay with a note, and the notes with any new ones."""
    risks = {"risk": np.full(len(score), np.nan)}
    for name, equation in table.equations.items():
        risk, unknown = published_risk(equation, score, found)
        risks["risk" if equation is table.equation else f"risk_{name}"] = risk
        notes = _first_of(notes, dict(unknown))
    return [_where(notes.is_null().to_numpy(), *column) for column in risks.items()], notes


def _first_of(reasons: pl.Series, marks: dict[str, Bools]) -> pl.Series:
    """The reasons, filled in with the first that marks each stay."""
    for reason, marked in marks.items():
        reasons = reasons.set(reasons.is_null() & pl.Series(marked), reason)
    return reasons


def _where(keep: Bools, name: str, values: Floats) -> pl.Series:
    return pl.Series(name, np.where(keep, values, np.nan), nan_to_null=True)
