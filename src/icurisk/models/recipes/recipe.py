"""`Recipe`: a named way to join learners to a feature set."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from icurisk.feature_sets.columns import Column
from icurisk.models.blend import Blend, Learner

if TYPE_CHECKING:
    from icurisk.models.cutoffs import BedsideScore
    from icurisk.models.gam.details import OddsRatios, PartialFunctions
    from icurisk.models.recipes.network import Selection
    from icurisk.models.recipes.saps2 import EquationDetails


class Details(TypedDict, total=False):
    """What a fitted model can show of itself. `report/model/sections.py` draws each part."""

    odds_ratios: "OddsRatios"
    points_table: "BedsideScore"
    partial_functions: "PartialFunctions"
    score_equation: "EquationDetails"
    selection: "Selection"


@dataclass(frozen=True)
class Design:
    """All that a recipe knows when it builds its learners."""

    columns: tuple[Column, ...]
    feature_set: str
    stays: int
    deaths: int
    seed: int
    settings: Mapping[str, Any]
    """The recipe's defaults, overridden by the user's settings."""


@dataclass(frozen=True)
class Recipe:
    name: str
    method: str
    """A noun phrase for a report's methods section; `{setting}` stands for a setting's value."""
    feature_set: str
    """The default on event data."""
    learners: Callable[[Design], Mapping[str, Learner]]
    """Unfitted learners that take the feature matrix, each with its own learnt preparation."""
    calibrate: bool = True
    regression: bool = False
    """Simple enough for its bootstrap optimism to be trusted."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    details: Callable[[Blend, tuple[Column, ...]], Details] = lambda _blend, _columns: {}
