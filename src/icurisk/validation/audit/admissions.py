"""`Admissions`: all that an audit needs to know about each hospital admission."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats, Ints
from icurisk.errors import UsageError
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.eligibility import ADULT_AGE
from icurisk.scores.catalogue import score_in_header
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions
from icurisk.validation.audit.resources import length_faults
from icurisk.validation.audit.stay_order import LATER_STAY, discharges, order_reasons

UNKNOWN_SITE = "(site not given)"

_GROUPINGS = ("site", "icu_type", "admission_type")


@dataclass(frozen=True)
class Admissions:
    rows: pl.DataFrame
    """Each admission's first stay: `site`, `died`, `admitted_at`, `risk`, the `reason` if it is
    left out, and whether it is `eligible`. It may hold `days`, `saps3` and the case mix."""
    missing: pl.DataFrame = field(default_factory=pl.DataFrame)
    """For each of those rows, which items it lacks."""
    discharges: pl.DataFrame | None = None
    unfit_sites: Mapping[str, str] = field(default_factory=dict)
    """Why a site's data does not fit the model. All its admissions are left out."""


def first_stays(data: Dataset, options: ReadingOptions) -> tuple[Dataset, pl.Series]:
    """Each admission once, and which of the cohort's stays are first ones.

    A later stay never replaces a first one that is left out.
    """
    reasons = order_reasons(data.cohort, _column(data.cohort, options.order))
    for reason in reasons.drop_nulls().unique().sort():
        data = data.without(reasons.eq_missing(reason).to_numpy()[data.rows], reason)
    return data, reasons.ne_missing(LATER_STAY)


def gather(
    every: Dataset,
    counted: Dataset,
    risks: Floats,
    first: pl.Series,
    options: ReadingOptions,
    unfit_sites: Mapping[str, str],
) -> Admissions:
    """`every` has the features of all stays that have any, and `counted` those with `risks`."""
    cohort = every.cohort
    risk = np.full(cohort.stays.height, np.nan)
    risk[counted.rows] = risks
    outside = (
        pl.col("neonatal") | pl.col("step_down") | (pl.col("age") < ADULT_AGE).fill_null(False)
    )
    stays = cohort.stays.with_columns(
        site=_site_column(cohort, options),
        risk=pl.Series(risk, nan_to_null=True),
        reason=counted.reasons,
        eligible=~outside | counted.reasons.is_null(),
    )
    if stays["site"].is_not_null().any():
        stays = stays.with_columns(pl.col("site").fill_null(UNKNOWN_SITE))
    if options.score and (every.feature_set.score or score_in_header(options.score)) == "saps3":
        stays = stays.with_columns(saps3=_column(cohort, options.score))
    for values in cohort.clinical:
        meaning = cohort.meanings[values.name]
        if meaning.variable == "AdmissionType" and not meaning.points:
            stays = stays.with_columns(pl.col("admission_type").fill_null(values))
    missing, left = _missing_items(every), None
    if (days := _icu_days(cohort, options)) is not None:
        stays = stays.with_columns(days=days)
        faults = length_faults(stays)
        missing["A usable length of stay"] = faults.is_not_null()
        left = discharges(stays.with_columns(days=days.set(faults.is_not_null(), None)))
    lacking = pl.DataFrame(missing).filter(first) if missing else pl.DataFrame()
    return Admissions(stays.filter(first), lacking, left, unfit_sites)


def _column(cohort: Cohort, name: str | None) -> pl.Series | None:
    if name is not None and name not in cohort.columns.columns:
        raise UsageError(f"{cohort.name} has no column '{name}'.")
    return None if name is None else cohort.columns[name]


def _site_column(cohort: Cohort, options: ReadingOptions) -> str:
    # The readers of the user's own files find, and check, the columns that the options name.
    if cohort.source.user_columns:
        return "site"
    if options.date is not None:
        raise UsageError(f"{cohort.name} has no real dates. Leave --date out.")
    if options.site in _GROUPINGS:
        return options.site
    if options.site is not None and options.site not in cohort.columns:
        raise UsageError(f"{cohort.name} has no '{options.site}'. Try --site icu_type.")
    return "site"


def _icu_days(cohort: Cohort, options: ReadingOptions) -> pl.Series | None:
    """From `--los`, or else from the source's own times of ICU discharge."""
    if options.los is not None:
        return _column(cohort, options.los)
    if cohort.source.long_stays_only or not cohort.has_ends:
        return None
    days = cohort.stays.select(pl.when(~pl.col("ongoing")).then("hours_observed")).to_series() / 24
    return None if days.is_null().all() else days


def _missing_items(data: Dataset) -> dict[str, pl.Series]:
    """By variable, for the clinical columns and the model's inputs."""
    cohort = data.cohort
    present: dict[str, Bools] = defaultdict(lambda: np.zeros(cohort.stays.height, dtype=bool))
    for values in cohort.clinical:
        present[cohort.meanings[values.name].variable] |= values.is_not_null().to_numpy()
    rows = data.rows
    for column, features in zip(data.features.columns, data.features.values.T, strict=True):
        if not column.helper and column.name not in cohort.clinical.columns:
            present[column.variable][rows] |= ~np.isnan(features)
    return {name: pl.Series(~known) for name, known in present.items() if known.any()}


def numbered(stays: pl.DataFrame, *keys: str) -> tuple[list[dict[str, str]], Ints]:
    """The distinct values of the keys, with `Unit 9` before `Unit 10`, and each stay's place."""
    number = r"^(\D*)(\d*)"
    parts = [
        part
        for key in keys
        for part in (
            pl.col(key).str.extract(number, 1).str.to_lowercase(),
            pl.col(key).str.extract(number, 2).cast(pl.Float64, strict=False),
            pl.col(key),
        )
    ]
    distinct = stays.select(keys).unique().sort(parts)
    placed = stays.select(keys).join(distinct.with_row_index(), on=keys, maintain_order="left")
    return distinct.to_dicts(), placed["index"].cast(pl.Int64).to_numpy()
