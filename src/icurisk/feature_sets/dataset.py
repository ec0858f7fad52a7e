"""`Dataset`: a cohort's eligible stays with their features, and an account of all the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats, Ints
from icurisk.errors import InputError, listing
from icurisk.feature_sets.building import build_features
from icurisk.feature_sets.catalogue import FeatureSet
from icurisk.feature_sets.columns import Column, Features, Request
from icurisk.feature_sets.copies import joined_with_copies
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.feature_sets.flow import HOSPITAL_DEATH, Flow, outcome_name, source_flow
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions


@dataclass(frozen=True)
class Dataset:
    cohort: Cohort
    """The whole source, excluded stays too."""
    feature_set: FeatureSet
    hours: float
    reasons: pl.Series
    """For each stay of the cohort, why it is left out, or null."""
    features: Features
    """A row for each stay that is not left out, in the cohort's order."""
    outcome: str = HOSPITAL_DEATH
    """What reports call the outcome."""
    unseen: dict[str, pl.Series] = field(default_factory=dict)
    """By column and for each stay of the cohort, its level if that is new to the model."""

    @property
    def new_levels(self) -> dict[str, pl.Series]:
        """`unseen`, for the included stays."""
        return {name: each.filter(self.reasons.is_null()) for name, each in self.unseen.items()}

    @property
    def rows(self) -> Ints:
        """The cohort's rows that are included."""
        return np.flatnonzero(self.reasons.is_null().to_numpy())

    @cached_property
    def stays(self) -> pl.DataFrame:
        return self.cohort.stays.filter(self.reasons.is_null())

    @property
    def died(self) -> Ints:
        """0 or 1 for each stay of a `labelled` dataset."""
        died = self.stays["died"]
        if died.has_nulls():
            raise ValueError("an unknown outcome is not a survival: call labelled() first")
        return died.cast(pl.Int64).to_numpy()

    @cached_property
    def patients(self) -> Ints:
        """A number for each stay's patient, counting up in order of appearance.

        In a table, rows that are copies of one another count as one patient, whatever their ids.
        """
        numbered = self.stays.select("patient_id").with_row_index()
        number = pl.col("index").min().over("patient_id").rank("dense").cast(pl.Int64) - 1
        patients = numbered.select(number).to_series().to_numpy()
        predictors = sum(not column.helper for column in self.features.columns)
        if self.cohort.source.time_series or predictors < 2:
            return patients
        return joined_with_copies(patients, self.features.values)

    def without(self, unwanted: Bools, reason: str) -> Dataset:
        """Leave out the included stays that are marked, for this reason."""
        if not unwanted.any():
            return self
        return replace(
            self,
            reasons=self.reasons.clone().scatter(self.rows[unwanted], reason),
            features=replace(self.features, values=self.features.values[~unwanted]),
        )

    def labelled(self) -> Dataset:
        """Only the stays whose outcome is known. They must include deaths and survivors."""
        name = self.cohort.name
        if self.cohort.outcome_fault:
            raise InputError(self.cohort.outcome_fault)
        if self.cohort.stays["died"].is_null().all():
            raise InputError(f"{name}: no stay has an outcome. {self.cohort.source.outcome_hint}")
        known = self.without(self.stays["died"].is_null().to_numpy(), "outcome unknown")
        stays, deaths = len(known.died), int(known.died.sum())
        if deaths in (0, stays):
            excluded = "; ".join(f"{n:,} {why}" for why, n in known.flow()["excluded"].items())
            raise InputError(
                f"{name}: {stays:,} usable stays, {deaths:,} deaths and {stays - deaths:,} "
                "survivors; both are needed." + (f" Excluded: {excluded}." if excluded else "")
            )
        return known

    def flow(self) -> Flow:
        """Where every stay and value went, as plain data."""
        stays = self.stays
        return {
            **source_flow(self.cohort, self.reasons, self.features.dropped),
            "admissions": stays["admission_id"].n_unique(),
            "patients": stays["patient_id"].n_unique(),
            "outcome": self.outcome,
            "deaths": int(stays["died"].sum()),
            "remarks": list(map(str, self.features.remarks)),
        }

    def aligned(self, columns: Sequence[Column]) -> tuple[Dataset, dict[int, list[str]]]:
        """The dataset with a fitted model's columns, and notes by row on categories new to it.

        A column that the source cannot record, and a category that the model never saw, become
        missing. Any other absent column is an error.
        """
        own = self.features
        if tuple(columns) == own.columns:
            return self, {}
        position = {column.name: index for index, column in enumerate(own.columns)}
        known = {*position, *own.unrecorded}
        if absent := listing(column.name for column in columns if column.name not in known):
            raise InputError(
                f"{self.cohort.name}: the model needs the columns {absent}, which the "
                f"{self.feature_set.name} features do not include. Read the data with the model's "
                "own options and version of icurisk, or train the model again."
            )
        found = np.array([position.get(column.name, -1) for column in columns])
        values = own.values[:, found]
        values[:, found < 0] = np.nan
        notes: dict[int, list[str]] = {}
        unseen = {}
        for index, column in enumerate(columns):
            levels = own.columns[found[index]].levels if found[index] >= 0 else None
            if not levels:
                continue
            if column.levels is None:
                raise InputError(
                    f"{self.cohort.name}: the column '{column.name}' holds words such as "
                    f"'{levels[0]}', but the model was trained on numbers."
                )
            recoded = _recoded(values[:, index], levels, column.levels)
            new = np.flatnonzero(np.isnan(recoded) & ~np.isnan(values[:, index]))
            labels = [levels[int(code)] for code in values[new, index]]
            for row, label in zip(new.tolist(), labels, strict=True):
                notes.setdefault(row, []).append(f"{column.name} '{label}' was not in training")
            if labels:
                unseen[column.name] = self.reasons.clear(len(self.reasons)).scatter(
                    self.rows[new], labels
                )
            values[:, index] = recoded
        features = replace(own, values=values, columns=tuple(columns))
        return replace(self, features=features, unseen=unseen), notes


def _recoded(codes: Floats, levels: Sequence[str], wanted: Sequence[str]) -> Floats:
    position = {level.casefold(): index for index, level in enumerate(wanted)}
    lookup = np.array([position.get(level.casefold(), np.nan) for level in levels] + [np.nan])
    recoded: Floats = lookup[np.nan_to_num(codes, nan=len(levels)).astype(int)]
    return recoded


def build_dataset(
    cohort: Cohort,
    feature_set: FeatureSet,
    options: ReadingOptions,
    inputs: tuple[str, ...] | None = None,
    columns: tuple[Column, ...] | None = None,
) -> Dataset:
    """Apply the set's eligibility rules and window, then compute its features."""
    hours = options.hours or feature_set.default_hours
    reasons = exclusion_reasons(cohort, hours, keep_short_stays=feature_set.day_one)
    rows = np.flatnonzero(reasons.is_null().to_numpy())
    features = build_features(cohort, rows, feature_set, Request(hours, options, inputs, columns))
    outcome = outcome_name(cohort.source, options.outcome, options.outcome_name)
    dataset = Dataset(cohort, feature_set, hours, reasons, replace(features, unusable={}), outcome)
    for reason, marks in features.unusable.items():
        dataset = dataset.without(marks[np.isin(rows, dataset.rows)], reason)
    return dataset
