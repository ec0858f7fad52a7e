"""Whether a model is being judged on the stays that made it."""

import math
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.dataset import Dataset

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

# Coincidence alone passes this many standard errors about once in 2,000 evaluations.
_ERRORS = 3.3
_MOSTLY_ALIKE = 0.5
_BARE_SHARE = 0.25
_SAMPLE_ROWS = 1000


class Overlap(NamedTuple):
    role: Literal["trained", "recalibrated"]
    matches: Bools
    """The stays whose features equal those of a stay that had this role."""
    by_chance: float
    whole: bool
    """These are the very stays, no more and no fewer."""
    overlaps: bool
    """More stays match than coincidence explains."""
    detectable: bool
    """With few or coarse features many stays look alike, which hides a partial overlap."""

    def summary(self) -> dict[str, Any]:
        return {
            "stays": len(self.matches),
            "matched": int(self.matches.sum()),
            "by_chance": self.by_chance,
            "overlaps": self.overlaps,
            "detectable": self.detectable,
        }


def find_overlaps(model: "RiskModel", data: Dataset) -> list[Overlap]:
    """Of labelled stays with those of training, then with those of each recalibration."""
    stays, deaths = len(data.rows), int(data.died.sum())
    flows = (model.training, *model.recalibrations)
    found = []
    for index, ((seen, known), flow) in enumerate(zip(model.known_stays, flows, strict=True)):
        shaped_risks = index > 0 or model.learnt
        matches = (seen.fold_of(data.features.values) >= 0) & shaped_risks
        matched, chance = int(matches.sum()), seen.chance * shaped_risks
        # Where all stays look alike, only the deaths tell another sample of the same size apart.
        whole = matched == stays == known and deaths == flow["deaths"]
        # `chance` is itself an estimate, from known stays that match each other in pairs.
        error = math.sqrt(stays * chance * (1 - chance) * (1 + 2 * stays / known))
        telling = matched - _bare(data.features.values, matches)
        found.append(
            Overlap(
                role="recalibrated" if index else "trained",
                matches=matches,
                by_chance=stays * chance,
                whole=whole,
                overlaps=whole or telling > stays * chance + _ERRORS * error,
                detectable=chance < _MOSTLY_ALIKE,
            )
        )
    return found


def _bare(values: Floats, matches: Bools) -> int:
    """The matches that prove nothing: two empty records of one age and sex are always alike."""
    usual = np.median(_distinct_values(values[:: len(values) // _SAMPLE_ROWS + 1]))
    return int((_distinct_values(values[matches]) <= _BARE_SHARE * usual).sum())


def _distinct_values(rows: Floats) -> Ints:
    counts: Ints = (np.diff(np.sort(rows, axis=1), prepend=-np.inf) > 0).sum(axis=1)
    return counts
