"""Whether a model is being judged on the stays that made it."""

import math
from typing import TYPE_CHECKING, Any

from icurisk.arrays import Bools, Floats

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

# Coincidence alone passes this many standard errors about once in 2,000 evaluations.
_ERRORS = 3.3
_MOSTLY_ALIKE = 0.5


def training_overlap(model: "RiskModel", values: Floats) -> dict[str, Any]:
    """How many rows match a training stay, and whether that is more than coincidence explains.

    With few or coarse features many stays look alike, and a partial overlap is not `detectable`.
    """
    return overlap_of(model.seen.fold_of(values) >= 0, model.seen.chance, model.training["stays"])


def overlap_of(matches: Bools, chance: float, known_stays: int) -> dict[str, Any]:
    stays, matched = len(matches), int(matches.sum())
    # `chance` is itself an estimate, from known stays that match each other in pairs.
    error = math.sqrt(stays * chance * (1 - chance) * (1 + 2 * stays / known_stays))
    return {
        "stays": stays,
        "matched": matched,
        "by_chance": stays * chance,
        "overlaps": matched > stays * chance + _ERRORS * error or matched == stays == known_stays,
        "detectable": chance < _MOSTLY_ALIKE,
    }
