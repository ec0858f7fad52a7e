"""At which hours each stay is judged, and why it is not: a risk is never stale, and never final.

The functions give *moments*: a frame of `stay` (a row of the cohort), `hour`, the `reason` why
there is no risk then, and a `remark` on the age of the data.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.feature_sets.feeds import feeds_of_inputs, sources_of_input, with_last_readings
from icurisk.models.hourly_blend import HourlyBlend
from icurisk.sources.cohort import Cohort
from icurisk.sources.elapsed import hours_between
lazy from icurisk.models.risk_model import RiskModel

FIRST_HOUR = 1.0
WHOLE_STAY_HOURS = 365 * 24.0
OLD_HOURS = 4.0
"""A risk whose latest reading is older than this says so."""
STOPPED_HOURS = 24.0
"""After so long without a reading, a stay that is going on has no risk."""

# The longest outage that a model for any hour is trained on.
_LONGEST_OUTAGE = 16.0
_LONGEST_IN_A_WINDOW = 12.0
# A time of export that is not stated is weaker evidence that a silent stay has ended.
_ENDED_HOURS = 7 * 24.0
_GRACE_HOURS = 1.0
# From this multiple of the last hour that training saw, a risk needs most of these feeds, each
# with a reading that the window still holds.
_FAR_PAST, _MAIN_FEEDS, _HELD_HOURS = 1.5, ("vital signs", "GCS", "labs"), 72.0

_HOUR, _LAST, _SILENT = pl.col("hour"), pl.col("last"), pl.col("silent")


def progress_of(model: RiskModel, cohort: Cohort) -> pl.DataFrame:
    """For each stay: its `last` reading, whether it is `going_on`, and for how long `silent`."""
    stays = cohort.stays.with_row_index("stay").with_columns(
        hour="hours_observed", in_unit=hours_in_unit(cohort)
    )
    last = _last_readings(model, cohort, stays.filter("ongoing").select("stay", "hour"))
    stays = stays.join(last.drop("hour"), "stay", "left", maintain_order="left").with_columns(
        silent=pl.col("in_unit") - _LAST.fill_null(0)
    )
    died = pl.col("died")
    alive = ~died.fill_null(False)
    still_charted = alive & (_SILENT <= STOPPED_HOURS)
    if cohort.has_ends:
        going_on = alive
    elif cohort.exported_at is not None:
        going_on = still_charted
    else:
        behind = pl.col("in_unit") - pl.col("hours_observed")
        going_on = died.is_null() & (behind <= _ENDED_HOURS).fill_null(True)
        going_on |= still_charted & cohort.live
    return stays.select("stay", "last", "silent", "in_unit", going_on=pl.col("ongoing") & going_on)


def hours_in_unit(cohort: Cohort) -> pl.Expr:
    """Of a stay that is going on. Its own data may end long before the source does."""
    now = pl.lit(cohort.now, pl.Datetime("us"))
    return pl.max_horizontal("hours_observed", hours_between("admitted_at", now, cohort.time_zone))


def usual_moments(model: RiskModel, cohort: Cohort) -> pl.DataFrame:
    """One a stay: its latest data if it is going on, and otherwise the model's own hour."""
    finished = moments_at(model, cohort, model.hours)
    if cohort.has_ends:
        # The stay lasted until that hour, so the end of its data is not the end of the stay.
        moved = pl.col("only_stopped") & (_LAST >= FIRST_HOUR)
        finished = finished.with_columns(
            hour=pl.when(moved).then(_LAST).otherwise(_HOUR),
            reason=pl.when(moved).then(None).otherwise("reason"),
            remark=pl.when(moved).then(pl.format("no readings after hour {}", whole(_LAST))),
        )
    progress = progress_of(model, cohort)
    never = _exclusions(cohort, FIRST_HOUR)
    too_early = pl.lit(cohort.stays["hours_observed"]) < FIRST_HOUR
    going_on = progress.with_columns(
        hour=_LAST.clip(lower_bound=FIRST_HOUR),
        reason=pl.coalesce(
            pl.when(pl.col("in_unit") < FIRST_HOUR)
            .then(pl.lit("in the ICU for less than an hour"))
            .when(too_early)
            .then(_no_current_data().fill_null("no readings since the first hour")),
            never,
            _no_current_data(),
            _past_last_hour(model, _LAST),
            _too_little(model, cohort, progress.select("stay", hour=_LAST)),
        ),
        remark=_age_remark(),
    )
    chosen = pl.concat(
        [finished.filter(~progress["going_on"]), going_on.filter("going_on")], how="diagonal"
    )
    return chosen.select(finished.columns).sort("stay")


def moments_at(model: RiskModel, cohort: Cohort, hour: float) -> pl.DataFrame:
    """One a stay, all at this hour. With `only_stopped`, nothing but its silence bars a risk."""
    stays = cohort.stays.with_row_index("stay").with_columns(hour=pl.lit(hour, pl.Float64))
    last = _last_readings(model, cohort, stays.select("stay", "hour"))["last"]
    own = pl.select(_exclusions(cohort, hour)).to_series()
    ends_then = (pl.col("hours_observed") == hour) & ~pl.col("ongoing")
    # A length in whole days often equals the model's own hour, which no stay's end had a part in.
    ends_then &= hour != model.hours and not cohort.source.preselected
    stopped = _stopped(model, cohort, (hour - last).filter(own.is_null()), hour - last)
    barred = pl.coalesce(
        own,
        pl.when(ends_then).then(pl.lit(f"left the ICU within {hour:g} hours")),
        _past_last_hour(model, _HOUR),
        _too_little(model, cohort, stays),
    )
    return stays.select(
        "stay",
        "hour",
        last=last,
        only_stopped=barred.is_null() & stopped,
        reason=pl.coalesce(barred, pl.when(stopped).then(pl.lit(_stopped_reason(model, hour)))),
        remark=pl.lit(None, pl.String),
    )


def course_moments(model: RiskModel, cohort: Cohort, hours: Sequence[float]) -> pl.DataFrame:
    """Each of these rising hours at which a stay is in the unit; one row for a stay at none."""
    observed = pl.col("hours_observed")
    progress = progress_of(model, cohort)
    if cohort.source.preselected:
        end, open_end = pl.lit(cohort.source.hours_held), pl.lit(True)
    else:
        end = pl.min_horizontal(observed, "death_hours")
        open_end = pl.lit(progress["going_on"])
    stays = cohort.stays.with_columns(
        end=end, open_end=open_end, reason=_exclusions(cohort, hours[0])
    )
    ends = stays["end"].to_numpy()
    counts = np.where(
        stays["open_end"], np.searchsorted(hours, ends, "right"), np.searchsorted(hours, ends)
    )
    counts[stays["reason"].is_not_null().to_numpy()] = 0
    rows = np.repeat(np.arange(stays.height, dtype=np.uint32), counts)
    steps = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    asked = pl.DataFrame({"stay": rows, "hour": np.asarray(hours, dtype=float)[steps]})
    left = pl.col("reason").fill_null(f"left the ICU within {hours[0]:g} hours")
    outside = stays.with_row_index("stay").filter(counts == 0).select("stay", left)
    # A stay's last row is easily taken for its present risk.
    ages = pl.lit(progress.select(_age_remark()).to_series().gather(rows))
    within = moments_within(model, cohort, asked).with_columns(
        remark=pl.when(pl.col("stay").is_last_distinct()).then(ages)
    )
    return pl.concat([within, outside], how="diagonal").sort("stay", maintain_order=True)


def moments_within(model: RiskModel, cohort: Cohort, asked: pl.DataFrame) -> pl.DataFrame:
    """Of each `stay` and `hour`, in rising order, at which the stay is known to be in the unit."""
    found = _last_readings(model, cohort, asked)
    silent = found["hour"] - found["last"]
    stopped = _stopped(model, cohort, silent.filter(found["stay"].is_last_distinct()), silent)
    return found.with_columns(
        reason=pl.coalesce(
            _past_last_hour(model, _HOUR),
            pl.when(stopped).then(pl.format("no readings after hour {}", whole(_LAST))),
            _too_little(model, cohort, asked),
        ),
        remark=pl.lit(None, pl.String),
    )


def course_hours(cohort: Cohort, every: float) -> list[float]:
    """The multiples of `every`, from the first hour to the end of the longest stay."""
    longest = cohort.source.hours_held or cohort.stays.select(pl.max("hours_observed")).item() or 0
    first = int(np.ceil(FIRST_HOUR / every))
    return [round(step * every, 9) for step in range(first, max(int(longest / every), first) + 2)]


def without_unfilled(model: RiskModel, data: Dataset) -> Dataset:
    """Leave out the stays whose readings stop long before the hour that the risk would be for."""
    cohort = data.cohort
    if not cohort.source.time_series:
        return data
    if data.hours > model.last_hour:
        return data.without(np.ones(len(data.rows), dtype=bool), _past_reason(model))
    end = pl.lit(data.hours, pl.Float64)
    if data.feature_set.day_one:
        end = pl.min_horizontal(end, "hours_observed", "death_hours")
    asked = cohort.stays.with_row_index("stay").with_columns(hour=end)[data.rows]
    found = _last_readings(model, cohort, asked.select("stay", "hour"))
    silent = found["hour"] - found["last"]
    stopped = _stopped(model, cohort, silent, silent).to_numpy()
    return data.without(stopped, _stopped_reason(model, data.hours))


def window_moments(model: RiskModel, data: Dataset, as_it_was: bool) -> pl.DataFrame:
    """One a stay, for a model of a fixed window. That is stale once a stay goes on beyond it."""
    own = pl.lit(data.reasons)
    if as_it_was or not data.cohort.source.time_series:
        stays = data.cohort.stays.with_row_index("stay")
        return stays.select("stay", hour=data.hours, reason=own, remark=pl.lit(None, pl.String))
    past = (
        f"goes on past the first {model.hours:g} hours, which are all that this model sees; "
        f"--at {model.hours:g} gives its risk as it was then"
    )
    stale = pl.coalesce(
        pl.when(model.hours + _GRACE_HOURS < _LAST).then(pl.lit(past)), _no_current_data()
    )
    return progress_of(model, data.cohort).select(
        "stay",
        hour=data.hours,
        reason=pl.coalesce(own, pl.when("going_on").then(stale)),
        remark=_age_remark(),
    )


def whole(hours: pl.Expr) -> pl.Expr:
    return hours.round().cast(pl.Int64)


def _age_remark() -> pl.Expr:
    old = pl.col("going_on") & (_SILENT > OLD_HOURS)
    return pl.when(old).then(pl.format("no readings in the last {} hours", whole(_SILENT)))


def _no_current_data() -> pl.Expr:
    stopped = f"no readings for over {STOPPED_HOURS:g} hours"
    return (
        pl.when(_LAST.is_null())
        .then(pl.lit("no readings in the ICU yet"))
        .when(_SILENT > STOPPED_HOURS)
        .then(pl.lit(stopped))
    )


def _exclusions(cohort: Cohort, hour: float) -> pl.Expr:
    return pl.lit(exclusion_reasons(cohort, hour, keep_short_stays=False))


def _past_last_hour(model: RiskModel, hour: pl.Expr) -> pl.Expr:
    return pl.when(hour > model.last_hour).then(pl.lit(_past_reason(model)))


def _too_little(model: RiskModel, cohort: Cohort, asked: pl.DataFrame) -> pl.Expr:
    """For each `stay` and `hour` that is far past training, a reason if too little is measured.

    Those who stay longer die more often. A model that never saw them can tell that only from their
    readings, and without these would give the lower risk of an earlier hour.
    """
    if not isinstance(model.blend, HourlyBlend):
        return pl.lit(None, pl.String)
    mark = model.blend.landmarks[-1]
    feeds = {
        feed: names
        for feed, names in feeds_of_inputs(model.inputs).items()
        if feed in _MAIN_FEEDS and mark.usual_freshness.get(feed)
    }
    late = asked.select("stay", "hour").with_row_index().filter(_FAR_PAST * mark.hour < _HOUR)
    lacks = ((_HOUR - pl.col(feed) > _HELD_HOURS).fill_null(True) for feed in feeds)
    found = with_last_readings(cohort, late, feeds).filter(pl.sum_horizontal(0, *lacks) > 1)
    barred = pl.Series(np.isin(np.arange(asked.height), found["index"].to_numpy()))
    reason = (
        f"too little is measured for a risk so long after hour {mark.hour:g}, where training ends"
    )
    return pl.when(barred).then(pl.lit(reason))


def _past_reason(model: RiskModel) -> str:
    return f"past hour {model.last_hour:g}, the last that this model knows"


def _stopped(model: RiskModel, cohort: Cohort, judged: pl.Series, silent: pl.Series) -> pl.Series:
    """Which stays were `silent` for too long. `judged` holds that once for each eligible stay.

    Where the source's author chose the stays, each has its whole window, even the few in which
    charting stopped. Only if most stop early has the data been cut.
    """
    longest = _longest_silence(model)
    cut = not cohort.source.preselected or 2 * (judged > longest).sum() > len(judged)
    return (silent > longest).fill_null(False) & cut


def _stopped_reason(model: RiskModel, hour: float) -> str:
    return f"no readings in the {_longest_silence(model):g} hours before hour {hour:g}"


def _longest_silence(model: RiskModel) -> float:
    """Longer for a model of a unit that charts only now and then."""
    most = max((each.get("readings") or 0 for each in model.profile.case_mix.values()), default=0)
    limit = _LONGEST_OUTAGE if model.any_hour else min(_LONGEST_IN_A_WINDOW, model.hours / 2)
    return max(limit, float(np.ceil(2 * model.hours / most))) if most else limit


def _last_readings(model: RiskModel, cohort: Cohort, asked: pl.DataFrame) -> pl.DataFrame:
    charted = (name for name in model.inputs if name not in MEASURED_AT_ADMISSION)
    names = [source for name in charted for source in (name, *sources_of_input(name))]
    return with_last_readings(cohort, asked, {"last": names})
