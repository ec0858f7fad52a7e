"""Training the default model on events: a fit for each landmark hour and state of the record."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.clinical.harm import Feed
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.feature_sets.hourly.moments import features_at
from icurisk.feature_sets.hourly.signals import signals_of
from icurisk.feature_sets.hourly.sparse import Charting
from icurisk.feature_sets.hourly.summaries import HOUR, SILENT_HOURS, feed_column, feeds_of
from icurisk.models.blend import INNER_FOLDS, Blend, Learner
from icurisk.models.folds import fold_numbers
from icurisk.models.hourly_blend import COMPLETE, SPARSE, HourlyBlend, Landmark
from icurisk.models.learners.boosting import require_effort
from icurisk.models.monotone.design import Role
from icurisk.models.monotone.interactions import SignedInteractions
from icurisk.models.monotone.learners import MonotoneTrees
from icurisk.models.monotone.networks import SignedNetworks
from icurisk.models.monotone.roles import hourly_roles, seldom_recorded, sparse_roles
from icurisk.models.soft_labels import soft_labels_of
from icurisk.parallel import cluster_map
from icurisk.spec import ModelOptions

LANDMARK_HOURS = (2.0, 6.0, 12.0, 24.0, 48.0, 96.0, 192.0, 336.0)
MOST_STAYS = 2**15
"""Each landmark learns from a random sample of so many stays at most."""

# A model without one of these feeds ranks clearly better than the sparse one does.
_OWN_BLEND: tuple[Feed, ...] = ("vital signs", "GCS", "urine", "labs")
# Fewer deaths than this cannot tell close hours or single gaps apart.
_DEATHS_FOR_DETAIL = 100
_FEWER_FOLDS = 3
_FEW_HOURS = (6.0, 48.0, 192.0)
# With fewer deaths or survivors left in the unit, the landmark before serves better.
_FEWEST_LATE = 100
_TEACHERS_SHARE = 0.85
_SHARE_OF_TREES = {COMPLETE: 1.0, SPARSE: 0.5}


@dataclass(frozen=True)
class _Sample:
    """The stays of one landmark, as rows of the cohort."""

    hour: float
    stays: Ints
    died: Ints
    labels: Floats | None
    folds: Ints
    fewer_folds: Ints
    """For all blends but that of complete records at the data's own hour, to save time."""
    noise: float = 1.0
    """The variance of the labels around the truth, which distillation lowers."""


def stays_of(data: Dataset, rows: Ints) -> Ints:
    """The cohort's stays that stand on the same side of a split as these rows of the data.

    A stay that is too short for the data follows its patient, or else its neighbour in site and
    date. A patient's short stays all go one way.
    """
    own = pl.Series("row", dtype=pl.Int64).extend_constant(None, data.cohort.stays.height)
    row = pl.col("row")
    followed = (
        data.cohort.stays.select("patient_id", "site", "admitted_at")
        .with_columns(own.scatter(data.rows, np.arange(len(data.rows))))
        .with_row_index()
        .sort("site", "admitted_at", "index")
        .with_columns(near=row.forward_fill().backward_fill().over("site"))
        .with_columns(pl.col("near").forward_fill().backward_fill())
        .with_columns(
            pl.coalesce(row, row.min().over("patient_id"), pl.first("near").over("patient_id"))
        )
        .sort("index")
    )
    return np.flatnonzero(np.isin(followed["row"].to_numpy(), rows))


def fit_landmarks(
    data: Dataset,
    options: ModelOptions,
    effort: float,
    rows: Ints | None = None,
    every_hour: bool = True,
) -> HourlyBlend:
    """From `rows` of the data (default: all) and the short stays that go with them.

    Without `every_hour`, only the landmark at the data's own hour is fitted.
    """
    require_effort(effort)
    rows = np.arange(len(data.rows)) if rows is None else rows
    detailed = effort >= 1 / 3 and int(data.died[rows].sum()) >= _DEATHS_FOR_DETAIL
    at_hours = {data.hours: data.rows[rows]}
    if every_hour:
        hours = LANDMARK_HOURS if detailed else _FEW_HOURS
        at_hours |= _still_in_unit(data, stays_of(data, rows), hours, options.hours)
    samples = [_sample(data, hour, at_hours[hour], options.seed) for hour in sorted(at_hours)]
    columns, inputs = data.features.columns, data.features.inputs
    moments = (
        np.concatenate([sample.stays for sample in samples]),
        np.concatenate([np.full(len(sample.stays), sample.hour) for sample in samples]),
    )
    bounds = np.cumsum([len(sample.stays) for sample in samples])[:-1]
    charting = Charting.drawn(data.cohort.stays.height, signals_of(inputs), options.seed)
    recorded, sparse = (
        np.split(features_at(data.cohort, inputs, columns, moments, options.jobs, habits), bounds)
        for habits in (None, charting)
    )
    feeds: dict[str, int] = {
        feed: columns.index(feed_column(feed)) for feed in feeds_of(signals_of(inputs))
    }
    seldom = seldom_recorded(data.features.values[rows], columns, inputs)
    states = {
        COMPLETE: hourly_roles(columns, inputs, seldom),
        SPARSE: sparse_roles(columns, inputs, seldom),
    } | {f: hourly_roles(columns, inputs, seldom, f) for f in _OWN_BLEND if detailed and f in feeds}

    def fit_one(task: tuple[list[Floats], _Sample, str]) -> Blend:
        copies, sample, state = task
        stay = np.tile(np.arange(len(sample.stays)), len(copies))
        foremost = state == COMPLETE and sample.hour == data.hours
        folds = (sample.folds if foremost else sample.fewer_folds)[stay]
        labels = None if sample.labels is None else sample.labels[stay]
        networks = foremost and detailed
        blend = Blend(
            learners_of(state, states[state], effort, options.seed, sample.noise, networks)
        )
        return blend.fit(np.vstack(copies), sample.died[stay], folds, options.jobs, labels)

    main = sorted(at_hours).index(data.hours)
    teacher = fit_one(([recorded[main]], samples[main], COMPLETE))
    risks = _teacher_risks(teacher, recorded[main], samples[main], data.cohort.stays.height)
    samples = [
        _distilled(sample, risks) if sample.hour <= data.hours else sample for sample in samples
    ]
    others = [(i, s) for s in states for i in range(len(samples)) if (i, s) != (main, COMPLETE)]
    tasks = [([recorded[i], *[sparse[i]] * (s == SPARSE)], samples[i], s) for i, s in others]
    blends = dict(zip(others, cluster_map(fit_one, tasks, options.jobs, "Training"), strict=True))
    blends[main, COMPLETE] = teacher
    landmarks = tuple(
        Landmark(
            sample.hour,
            len(sample.stays),
            int(sample.died.sum()),
            {state: blends[index, state] for state in states},
            {feed: _usual(recorded[index][:, column]) for feed, column in feeds.items()},
            blends[index, COMPLETE].threshold_,
        )
        for index, sample in enumerate(samples)
    )
    return HourlyBlend(
        landmarks, columns.index(HOUR), columns.index(SILENT_HOURS), feeds, data.hours
    )


def _teacher_risks(teacher: Blend, values: Floats, sample: _Sample, stays: int) -> Floats:
    """What the blend that knows most says of each of its stays, on the scale of their labels."""
    odds = np.mean([one.decision_function(values) for one in teacher.learners_.values()], axis=0)
    risks = np.full(stays, np.nan)
    risks[sample.stays] = expit(odds)
    return risks


def _distilled(sample: _Sample, risks: Floats) -> _Sample:
    """Distillation: how ill a stay turned out to be is a less noisy label than its outcome."""
    own, later = sample.died if sample.labels is None else sample.labels, risks[sample.stays]
    share = _TEACHERS_SHARE * ~np.isnan(later)
    labels = (1 - share) * own + share * np.nan_to_num(later)
    return replace(sample, labels=labels, noise=float(np.mean((1 - share) ** 2)))


def learners_of(
    state: str, roles: tuple[Role, ...], effort: float, seed: int, noise: float, networks: bool
) -> dict[str, Learner]:
    """Trees take most of the time, so rarer states and labels with less `noise` get fewer.

    Networks are for the teacher: they add to the ranking of outcomes, but not to that of its risks.
    """
    learners: dict[str, Learner] = {"linear": SignedInteractions(roles, effort, seed, noise)}
    if share := _SHARE_OF_TREES.get(state):
        learners["trees"] = MonotoneTrees(roles, effort * share * (0.6 + 0.4 * noise), seed, noise)
    if networks:
        learners["networks"] = SignedNetworks(roles, effort, seed)
    return learners


def _still_in_unit(
    data: Dataset, among: Ints, hours: tuple[float, ...], limit: float | None
) -> dict[float, Ints]:
    """At each hour that is not too near the data's own, the stays with a known outcome."""
    cohort, found = data.cohort, {}
    last = min(limit or np.inf, cohort.source.hours_held or np.inf)
    died = cohort.stays["died"].cast(pl.Float64).to_numpy()
    for hour in (h for h in hours if h <= last and abs(np.log(h / data.hours)) > 0.2):
        present = exclusion_reasons(cohort, hour, keep_short_stays=False).is_null().to_numpy()
        stays = among[present[among] & ~np.isnan(died[among])]
        deaths = died[stays].sum()
        if hour < data.hours or min(deaths, len(stays) - deaths) >= _FEWEST_LATE:
            found[hour] = stays
    return found


def _sample(data: Dataset, hour: float, stays: Ints, seed: int) -> _Sample:
    cohort = data.cohort.stays
    turn = np.random.default_rng(seed).permutation(cohort.height)[stays]
    kept = stays[np.sort(np.argsort(turn, kind="stable")[:MOST_STAYS])]
    table = cohort.select("patient_id", "died", "hospital_days", "survival_days")[kept]
    died = table["died"].to_numpy().astype(np.int64)
    patients = table.with_row_index().select(pl.col("index").min().over("patient_id")).to_series()
    days = (table[name].to_numpy() for name in ("hospital_days", "survival_days"))
    folds, fewer = (
        fold_numbers(died, patients.to_numpy(), n, seed) for n in (INNER_FOLDS, _FEWER_FOLDS)
    )
    return _Sample(hour, kept, died, soft_labels_of(died, *days), folds, fewer)


def _usual(freshness: Floats) -> float:
    """The median, with 0 for a stay that lacks the feed."""
    return float(np.median(np.nan_to_num(freshness)))
