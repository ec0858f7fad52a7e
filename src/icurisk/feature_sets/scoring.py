"""A severity score, and its published risk or the reason for none, for each stay of a cohort."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.eligibility import STEP_DOWN, exclusion_reasons
from icurisk.feature_sets.worst_values import add_admission, add_events
from icurisk.scores.catalogue import score_in_header
from icurisk.scores.derivation import derive
from icurisk.scores.from_columns import column_measurements, reads_events, table_samples
from icurisk.scores.inputs import with_inputs
from icurisk.scores.measurements import Measurements
from icurisk.scores.points_table import PointsTable, points_table, same_points
from icurisk.scores.scorer import Points, award_points, why_no_risk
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
    found = column_measurements(cohort, table, assume_recorded or not cohort.source.user_columns)
    if cohort.source.time_series:
        add_admission(found, cohort, table)
    from_events = reads_events(cohort, table)
    derive(found, add_events(found, cohort, table, hours) if from_events else table_samples(found))
    points = award_points(table, found)
    if len(points.lacking) == len(table.items):
        raise InputError(
            f"{cohort.name}: holds no {table.title} item, such as {listing(table.items, most=3)}. "
            "Say which column is which under [variables] in --spec. Models and --incumbent also "
            "take a column of totals, as --score."
        )
    return found, points


def score_column(name: str, options: ReadingOptions) -> str | None:
    """The column that `--score` names, unless its header says that it holds another score."""
    named = score_in_header(options.score or "")
    return options.score if named is None or same_points(named, name) else None


def refuse_other_score(column: str, names: Collection[str]) -> None:
    """Stop if the column's header names none of the scores that could read it."""
    named = score_in_header(column)
    if named is not None and not any(same_points(named, name) for name in names):
        titles = " or ".join(points_table(name).title for name in sorted(names))
        raise UsageError(
            f"--score '{column}' is named as {points_table(named).title}, but would be read as "
            f"{titles}. Use {named} as the model or incumbent, or rename the column."
        )


def given_score(cohort: Cohort, column: str, table: PointsTable) -> Floats:
    """The score in the user's own column."""
    if column not in cohort.columns.columns:
        raise UsageError(f"{cohort.name} has no column '{column}' (--score).")
    scores = cohort.columns[column].cast(pl.Float64)
    highest = table.highest_given or table.highest
    lowest = table.lowest if table.is_log_odds else max(table.lowest, 0)
    if len(wrong := (~scores.is_between(lowest, highest)).arg_true()):
        raise InputError(
            f"{cohort.name}, stay {cohort.stays['stay_id'][wrong[0]]}, column '{column}': "
            f"{scores[wrong[0]]:g} cannot be a {table.title} score, which runs from {lowest:g} to "
            f"{highest:g}. Leave it blank if it is unknown."
        )
    risks = scores.is_between(0, 1).all() and (scores % 1 != 0).any()
    in_percent = not table.is_log_odds and (scores % 1 != 0).sum() > scores.count() / 2
    if risks or in_percent:
        raise InputError(
            f"{cohort.name}, column '{column}': holds risks, not {table.title} scores. "
            "Give it as --risk."
        )
    return scores.to_numpy()


def unsuited(cohort: Cohort, table: PointsTable, found: Measurements) -> dict[str, Bools]:
    """Marks, by reason, the stays that the score's equations were not made for."""
    marks = {f"aged under {table.youngest:g}": found.highest("Age") < table.youngest}
    if table.shortest_stay:
        short = cohort.stays["hours_observed"].to_numpy() < table.shortest_stay
        marks[f"left the ICU within {table.shortest_stay:g} hours"] = short
    return marks | excluded_groups(cohort, table)


def excluded_groups(cohort: Cohort, table: PointsTable) -> dict[str, Bools]:
    """Marks, by reason, the stays of groups that the score's authors left out."""
    marks = {}
    for who, group in table.excluded_groups.items():
        among = cohort.stays["icu_type"].str.contains(f"(?i){group.units}")
        for header, meaning in cohort.meanings.items():
            if meaning.variable == group.flag and header in cohort.faults:
                raise InputError(str(cohort.faults[header]))
            if meaning.variable == group.flag:
                among |= cohort.clinical[header] == 1
            elif meaning.variable in group.levels and header in cohort.clinical.columns:
                among |= cohort.clinical[header].is_in(group.levels[meaning.variable])
        marks[f"{who}, whom {table.title} is not for"] = among.fill_null(False).to_numpy()
    return marks


def source_remarks(cohort: Cohort, table: PointsTable, found: Measurements) -> list[str]:
    """What a reader should know of how the items were obtained."""
    remarks, read = list(found.remarks), with_inputs(table.variables(without=found.points))
    without = table.remarks_without.items()
    remarks += [remark for name, remark in without if name in read and not found.holds(name)]
    if cohort.diagnoses is not None and "ChronicDisease" in read:
        remarks.append(
            "Chronic diseases include the diagnoses of the current admission, which are coded "
            "at discharge: at the bedside they may not yet be known."
        )
    return remarks


def score_cohort(
    name: str, cohort: Cohort, options: ReadingOptions, hours: float | None = None
) -> Scored:
    """Score until `hours`: by default the score's own window, or `options.hours` if shorter."""
    table = points_table(name)
    end = table.window[1]
    hours = hours or min(options.hours or end, end)
    from_events = reads_events(cohort, table)
    if from_events:
        reasons = exclusion_reasons(cohort, hours, keep_short_stays=True)
    else:
        reasons = pl.Series(dtype=pl.String).extend_constant(None, cohort.stays.height)
    if (column := score_column(name, options)) is not None:
        return _from_column(table, cohort, given_score(cohort, column, table), reasons)
    if cohort.source.time_series and not from_events and hours != end:
        raise UsageError(
            f"{cohort.name} gives {table.title}'s values for the whole first day. Omit --hours."
        )
    if cohort.source.time_series and not from_events:
        outside = {
            STEP_DOWN: cohort.stays["step_down"].to_numpy(),
            "the source has no worst values for it": _unsummarised(cohort),
        }
        reasons = _first_of(reasons, outside)
    found, points = measure_and_award(cohort, table, hours)
    totals = points.totals()
    reasons = _first_of(reasons, {"no item was measured": np.isnan(totals["score"])})

    no_risk = why_no_risk(points, found)
    if no_risk is None and hours != end and from_events:
        no_risk = f"the published equation holds for the first {end:g} hours, not {hours:g}"
    if no_risk is None:
        notes = _first_of(reasons, unsuited(cohort, table, found) | points.too_incomplete())
    else:
        notes = reasons.fill_null(no_risk)
    risks, notes = _risks(table, totals, found, notes)

    scored = reasons.is_null().to_numpy()
    whole = all(p % 1 == 0 for item in table.items for p in table.possible_points(item))
    number = pl.Int64 if whole else pl.Float64
    score, *subtotals = (_where(scored, *total).cast(number) for total in totals.items())
    rows = cohort.stays.select(
        "stay_id",
        score,
        risks[0],
        points.missing_items().alias("missing_items").set(reasons.is_not_null(), None),
        *risks[1:],
        *subtotals,
        *(_where(scored, f"{item}_points", p).cast(number) for item, p in points.by_item.items()),
        note=_with_dropped_values(notes, found),
    )
    remarks = tuple(source_remarks(cohort, table, found))
    return Scored(table.title, rows, reasons, points.lacking, no_risk, remarks, found.dropped)


def _unsummarised(cohort: Cohort) -> Bools:
    """Marks the stays that the source's own tables of the first day leave out."""
    headers = [header for header, meaning in cohort.meanings.items() if meaning.first_day]
    return (
        cohort.clinical.select(pl.all_horizontal(pl.col(headers).is_null())).to_series().to_numpy()
    )


def _from_column(table: PointsTable, cohort: Cohort, score: Floats, reasons: pl.Series) -> Scored:
    reasons = _first_of(reasons, {NO_SCORE: np.isnan(score)})
    no_risk = why_totals_give_no_risk(table)
    notes = reasons if no_risk is None else reasons.fill_null(no_risk)
    notes = _first_of(notes, excluded_groups(cohort, table))
    risks, notes = _risks(table, {"score": score}, Measurements(len(score)), notes)
    rows = cohort.stays.select(
        "stay_id",
        _where(reasons.is_null().to_numpy(), "score", score),
        *risks,
        missing_items=pl.lit(None, pl.String),
        note=notes,
    )
    return Scored(table.title, rows, reasons, no_risk=no_risk)


def why_totals_give_no_risk(table: PointsTable) -> str | None:
    if table.equation is None:
        return f"{table.title} has no published mortality equation"
    return f"the {table.title} equation needs more than the total" if table.equation.terms else None


def _risks(
    table: PointsTable, totals: dict[str, Floats], found: Measurements, notes: pl.Series
) -> tuple[list[pl.Series], pl.Series]:
    """A column for each equation, blank for a stay with a note, and the notes with any new ones."""
    risks = {"risk": np.full(found.stays, np.nan)}
    for name, equation in table.equations.items():
        terms, unknown = equation.sum_of_terms(totals, found)
        risk = 1 / (1 + np.exp(-equation.logit(totals["score"]) - terms))
        risks["risk" if equation is table.equation else f"risk_{name}"] = risk
        notes = _first_of(notes, unknown)
    return [_where(notes.is_null().to_numpy(), *column) for column in risks.items()], notes


def _with_dropped_values(notes: pl.Series, found: Measurements) -> pl.Series:
    """The notes, with each stay's first impossible value of each variable."""
    values: dict[int, dict[str, float]] = {}
    for name, dropped in found.impossible:
        for stay, value in zip(dropped.stay.tolist(), dropped.value.tolist(), strict=True):
            values.setdefault(stay, {}).setdefault(name, value)
    stays = sorted(values)
    named = (", ".join(f"{name} {v:g}" for name, v in sorted(values[s].items())) for s in stays)
    texts = [
        "; ".join(filter(None, (note, f"dropped as impossible: {text}")))
        for note, text in zip(notes.gather(stays), named, strict=True)
    ]
    return notes.clone().scatter(stays, texts) if stays else notes


def _first_of(reasons: pl.Series, marks: dict[str, Bools]) -> pl.Series:
    """The reasons, filled in with the first that marks each stay."""
    for reason, marked in marks.items():
        reasons = reasons.set(reasons.is_null() & pl.Series(marked), reason)
    return reasons


def _where(keep: Bools, name: str, values: Floats) -> pl.Series:
    return pl.Series(name, np.where(keep, values, np.nan), nan_to_null=True)
