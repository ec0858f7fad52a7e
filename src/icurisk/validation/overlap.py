"""Overlap between the stays that a model is validated on and those that it was fitted to."""

import math
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.models.course import features_at
lazy from icurisk.models.risk_model import RiskModel

# Coincidence alone passes this many standard errors about once in 2,000 evaluations.
_CRITICAL_Z = 3.3
_MAX_CHANCE_MATCH = 0.5
_NEARLY_EMPTY = 0.25
_SAMPLE_ROWS = 1000


class OverlapCounts(TypedDict):
    stays: int
    matched: int
    by_chance: float
    overlaps: bool
    detectable: bool


class Overlap(NamedTuple):
    role: Literal["trained", "recalibrated"]
    matches: Bools
    """The stays whose features equal those of a stay that had this role."""
    suspects: Bools
    """The same, with the stays that may have had it but are too short to be recognised."""
    by_chance: float
    whole: bool
    """These are exactly the same stays, no more and no fewer."""
    overlaps: bool
    """More stays match than coincidence explains."""
    detectable: bool
    """With few or coarse features many stays look alike, which hides a partial overlap."""

    def summary(self) -> OverlapCounts:
        return {
            "stays": len(self.matches),
            "matched": int(self.matches.sum()),
            "by_chance": self.by_chance,
            "overlaps": self.overlaps,
            "detectable": self.detectable,
        }


def find_overlaps(model: RiskModel, data: Dataset) -> list[Overlap]:
    """The overlap of labelled stays with the training stays, then with each recalibration's."""
    stays, deaths = len(data.rows), int(data.died.sum())
    flows = (model.training, *model.recalibrations)
    values, too_short = known_features(model, data)
    found = []
    for index, ((seen, known), flow) in enumerate(zip(model.known_stays, flows, strict=True)):
        was_fitted = index > 0 or model.learnt
        matches = (seen.fold_of(values) >= 0) & was_fitted
        matched, chance = int(matches.sum()), seen.chance_for(values) * was_fitted
        # Where all stays look alike, only the deaths tell another sample of the same size apart.
        whole = matched == stays == known and deaths == flow["deaths"]
        # `chance` is itself an estimate, from known stays that match each other in pairs.
        error = math.sqrt(stays * chance * (1 - chance) * (1 + 2 * stays / known))
        informative = matched - _nearly_empty_matches(values, matches)
        found.append(
            Overlap(
                role="recalibrated" if index else "trained",
                matches=matches,
                suspects=matches | too_short,
                by_chance=stays * chance,
                whole=whole,
                overlaps=whole or informative > stays * chance + _CRITICAL_Z * error,
                detectable=chance < _MAX_CHANCE_MATCH,
            )
        )
    return found


def known_features(model: RiskModel, data: Dataset) -> tuple[Floats, Bools]:
    """The features by which a model knows its stays, and the stays that are too short for them.

    Those are the features at its own hour, whatever the hour of the data.
    """
    rows = data.rows
    if data.hours == model.hours or not model.any_hour:
        return data.features.values, np.zeros(len(rows), dtype=bool)
    short = exclusion_reasons(data.cohort, model.hours, keep_short_stays=False).is_not_null()
    values = features_at(model, data.cohort, rows, np.full(len(rows), model.hours))
    return values, short.to_numpy()[rows]


def _nearly_empty_matches(values: Floats, matches: Bools) -> int:
    """The matches that prove nothing: two empty records of one age and sex are always alike."""
    usual = np.median(_distinct_values(values[:: len(values) // _SAMPLE_ROWS + 1]))
    return int((_distinct_values(values[matches]) <= _NEARLY_EMPTY * usual).sum())


def _distinct_values(rows: Floats) -> Ints:
    counts: Ints = (np.diff(np.sort(rows, axis=1), prepend=-np.inf) > 0).sum(axis=1)
    return counts
