"""A model's answer for every stay of a cohort."""

import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy import pandas as pd
lazy from narwhals.dependencies import is_pandas_like_dataframe

from icurisk.errors import UsageError
from icurisk.feature_sets.building import build_features
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.columns import Request
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.feeds import LATE_HOURS, feeds_of_inputs, with_last_readings
from icurisk.feature_sets.hourly.signals import BEFORE_STAY_HOURS
from icurisk.findings import Finding
from icurisk.messages import PythonWording
from icurisk.models import moments as when
from icurisk.models.checks.data_check import check_data
from icurisk.models.course import features_at, gaps_of, joined_text, risks_at
from icurisk.models.explanation.unusual import unusual_notes
from icurisk.models.risk_model import RiskModel
from icurisk.parallel import pipelined
from icurisk.sources.cohort import Cohort
from icurisk.sources.reading import Data, read_cohort
from icurisk.spec import ModelOptions, SpecSource, load_spec

_BLOCK_ROWS = 50_000
_HOUR, _REASON = pl.col("hour"), pl.col("reason")
# A feed that fewer training stays had is not worth a note when it is absent.
_USUAL_FEED = 0.5


class Prediction(NamedTuple):
    moments: pl.DataFrame
    """`stay` (a row of the cohort), `hour`, `risk`, `threshold` and `note`, by stay and hour."""
    dataset: Dataset
    """One row for each stay that has a risk."""
    threshold: float | None
    """The one that the user gave."""
    findings: list[Finding]

    @property
    def table(self) -> pl.DataFrame:
        """As users get it. A table of stays has no hours."""
        cohort = self.dataset.cohort
        return cohort.headed(
            self.moments.select(
                cohort.stays["stay_id"].gather(self.moments["stay"]),
                "risk",
                (pl.col("risk") >= pl.col("threshold")).cast(pl.Int8).alias("prediction"),
                "note",
                *["hour"] * cohort.source.time_series,
            )
        )


def read_to_predict(read: Callable[[float], Cohort], options: ModelOptions) -> Cohort:
    """Call `read` with the last hour that is needed. `options` are a model's `reading_spec`."""
    hours = options.hours if options.hours and not options.every else when.WHOLE_STAY_HOURS
    cohort = read(hours)
    later = cohort.stays.select((pl.col("ongoing") & (pl.col("hours_observed") > hours)).any())
    # Only now is it known that a stay goes on, and a whole database is slow to read for nothing.
    return read(when.WHOLE_STAY_HOURS) if later.item() and options.at is None else cohort


def predict_cohort(model: RiskModel, cohort: Cohort, options: ModelOptions) -> Prediction:
    """`options` are the model's `reading_spec`."""
    model.refuse_unsuited(cohort, options)
    if options.every and not model.any_hour:
        raise UsageError(f"{model.one_hour_only()} Leave --every out.")
    if options.every and options.at:
        raise UsageError("Give either --at or --every.")
    if options.every:
        moments, dataset = _course(model, cohort, options.every, options)
    else:
        moments, dataset = _one_each(model, cohort, options)
    findings = [*_old_source(cohort), *check_data(model, dataset, options).findings]
    remarks = [pl.col("remark")]
    if cohort.source.time_series and not dataset.feature_set.day_one:
        moments = _with_late_feeds(model, cohort, moments)
        remarks += [pl.col("late_feeds"), _silence()]
    judged = moments.select(
        "stay",
        hour=_HOUR if options.every else pl.when(_REASON.is_null()).then(_HOUR),
        risk="risk",
        threshold=pl.lit(options.threshold) if options.threshold else "threshold",
        note=pl.coalesce(_REASON, joined_text(remarks, "; ")),
    )
    return Prediction(judged, dataset, options.threshold, findings)


def _old_source(cohort: Cohort) -> list[Finding]:
    """For a database that has had nothing new for a while."""
    newest, now = cohort.newest_at, cohort.now
    if newest is None or now is None or not cohort.stays["ongoing"].any():
        return []
    text = (
        f"The newest data in {cohort.name} is of {newest:%Y-%m-%d %H:%M}, and it is now "
        f"{now:%Y-%m-%d %H:%M}{' UTC' * (cohort.time_zone == 'UTC')}. Check the feed and "
        "--time-zone. If the database is a copy, state exported_at under [stays] in the mapping."
    )
    return [Finding("old_source", text)] * (now - newest > timedelta(hours=when.OLD_HOURS))


def _one_each(
    model: RiskModel, cohort: Cohort, options: ModelOptions
) -> tuple[pl.DataFrame, Dataset]:
    if model.any_hour:
        at = options.at
        moments = when.moments_at(model, cohort, at) if at else when.usual_moments(model, cohort)
        dataset, new_categories = _dataset_at(model, cohort, moments, options)
    else:
        dataset, new_categories = model.dataset(cohort, options)
        moments = when.window_moments(model, dataset, as_it_was=options.at is not None)
        reasons, rows = moments["reason"], dataset.rows
        kept = reasons.is_null().to_numpy()[rows]
        places = np.cumsum(kept) - 1
        new_categories = {int(places[row]): v for row, v in new_categories.items() if kept[row]}
        for reason in reasons.gather(rows).drop_nulls().unique():
            marks = reasons.gather(dataset.rows).eq_missing(reason)
            dataset = dataset.without(marks.to_numpy(), reason)
    rows, values = dataset.rows, dataset.features.values
    unusual, remarks = unusual_notes(model, dataset), moments["remark"].to_list()
    for row in {*new_categories, *unusual}:
        notes = [remarks[rows[row]], *new_categories.get(row, []), *unusual.get(row, [])]
        remarks[rows[row]] = "; ".join(filter(None, notes))
    risks, silent = np.full((2, moments.height), np.nan)
    blocks = np.array_split(values, max(len(values) // _BLOCK_ROWS, 1))
    risks[rows] = np.concatenate(list(pipelined(model.risk, blocks, options.jobs)))
    if model.any_hour:
        silent[rows] = gaps_of(model, values)["silent_hours"].to_numpy()
    return moments.with_columns(
        remark=pl.Series(remarks, dtype=pl.String),
        risk=pl.Series(risks, nan_to_null=True),
        threshold=model.threshold_at(moments["hour"].fill_null(model.hours).to_numpy()),
        silent_hours=pl.Series(silent, nan_to_null=True),
    ), dataset


def _course(
    model: RiskModel, cohort: Cohort, every: float, options: ModelOptions
) -> tuple[pl.DataFrame, Dataset]:
    moments = when.course_moments(model, cohort, when.course_hours(cohort, every)).with_row_index()
    given = moments.filter(_REASON.is_null())
    stays, hours = given["stay"].to_numpy().astype(np.int64), given["hour"].to_numpy()
    found = risks_at(model, cohort, stays, hours, options.jobs).with_columns(given["index"])
    # The check of the data takes each stay once, as near as can be to the hour that training knew.
    nearest = moments.sort("stay", _REASON.is_not_null(), (_HOUR - model.hours).abs())
    once = nearest.filter(pl.col("stay").is_first_distinct())
    dataset = _dataset_at(model, cohort, once, options)[0]
    return moments.join(found, "index", "left", maintain_order="left"), dataset


def _dataset_at(
    model: RiskModel, cohort: Cohort, moments: pl.DataFrame, options: ModelOptions
) -> tuple[Dataset, dict[int, list[str]]]:
    """Like `RiskModel.dataset`, with each stay at the hour of its one moment."""
    feature_set, usual = FEATURE_SETS[model.feature_set], options.hours or model.hours
    rows = np.flatnonzero(moments["reason"].is_null().to_numpy())
    hours = moments["hour"].to_numpy()[rows]
    # Built at the latest hour, so that every value which is dropped is also counted.
    latest = float(hours.max(initial=when.FIRST_HOUR))
    request = Request(latest, options, model.inputs, model.columns)
    features = build_features(cohort, rows, feature_set, request)
    built = Dataset(cohort, feature_set, usual, moments["reason"], features, model.outcome)
    dataset, notes = built.aligned(model.columns)
    earlier = hours < latest
    dataset.features.values[earlier] = features_at(model, cohort, rows[earlier], hours[earlier])
    return dataset, notes


def _with_late_feeds(model: RiskModel, cohort: Cohort, moments: pl.DataFrame) -> pl.DataFrame:
    """Add `late_feeds`, such as "lacks GCS; no labs for 40 hours", and `late_vitals`."""
    trained = model.profile.case_mix
    feeds = {
        feed: names
        for feed, names in feeds_of_inputs(model.inputs).items()
        if any(trained[name]["measured"] >= _USUAL_FEED for name in names if name in trained)
    }
    given = moments.with_row_index("place").filter(_REASON.is_null())
    since = -BEFORE_STAY_HOURS if model.any_hour else 0.0
    found = with_last_readings(cohort, given.select("place", "stay", "hour"), feeds, since)
    absent = (pl.when(pl.col(feed).is_null()).then(pl.lit(feed)) for feed in feeds)
    too_old = {feed: _HOUR - pl.col(feed) > LATE_HOURS[feed] for feed in feeds}
    late = (
        pl.when(too_old[feed]).then(
            pl.format(f"no {feed} for {{}} hours", when.whole(_HOUR - pl.col(feed)))
        )
        for feed in feeds
    )
    texts = found.select(
        "place",
        late_feeds=joined_text([pl.format("lacks {}", joined_text(absent, ", ")), *late], "; "),
        late_vitals=too_old.get("vital signs", pl.lit(False)).fill_null(True),
    )
    return moments.with_row_index("place").join(texts, "place", "left", maintain_order="left")


def _silence() -> pl.Expr:
    hours = pl.col("silent_hours")
    said = pl.col("late_vitals").fill_null(False)
    text = pl.format("a gap of over {} hours in the charting", hours.floor().cast(pl.Int64))
    return pl.when((hours >= 2) & ~said).then(text)


def predict_frame(model: RiskModel, data: Data, spec: SpecSource, **given: float | None) -> Any:
    """`RiskModel.predict`."""

    wording = PythonWording([data, spec])
    with wording.in_errors():
        options = model.reading_spec(load_spec(spec, **given), data)
        cohort = read_to_predict(lambda hours: read_cohort(data, options, hours), options)
        prediction = predict_cohort(model, cohort, options)
    for finding in prediction.findings:
        warnings.warn(wording(finding.text), stacklevel=3)
    table = prediction.table
    return _with_index_of(data, table) if is_pandas_like_dataframe(data) else table


def _with_index_of(frame: Any, table: pl.DataFrame) -> Any:

    columns = table.to_dict(as_series=False)
    return pd.DataFrame(columns, frame.index).astype({"risk": float, "prediction": "Int8"})
