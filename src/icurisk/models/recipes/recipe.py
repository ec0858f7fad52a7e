"""`Recipe`: a named way to join learners to a feature set."""

# A class evaluates its fields' types, which would load the lazy imports.
from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from icurisk.feature_sets.columns import Column
from icurisk.models.blend import Blend, Learner
from icurisk.stored import stored
lazy from icurisk.feature_sets.dataset import Dataset
lazy from icurisk.models.formula.summary import Regression
lazy from icurisk.models.formula.syntax import Formula
lazy from icurisk.models.gam.details import OddsRatios, PartialFunctions
lazy from icurisk.models.hourly_blend import HourlyBlend
lazy from icurisk.models.learners.cutoffs import BedsideScore
lazy from icurisk.models.recipes.network import Selection
lazy from icurisk.models.recipes.score import EquationDetails


class Details(TypedDict, total=False):
    """What a fitted model can show of itself. `report/model/sections.py` draws each part."""

    odds_ratios: OddsRatios
    points_table: BedsideScore
    partial_functions: PartialFunctions
    regression: Regression
    score_equation: EquationDetails
    selection: Selection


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


@stored("method")
@dataclass(frozen=True)
class Method:
    """How a model is made. A trained model keeps this, since its recipe may change later."""

    name: str
    description: str
    """A noun phrase for a report's methods section."""
    settings: dict[str, object]
    calibrated: bool
    """Whether it is always calibrated on out-of-fold predictions."""
    learnt: bool
    """False for a published equation, whose risks do not depend on the training stays."""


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
    learnt: bool = True
    """False for a published equation, which learns nothing from the training stays."""
    regression: bool = False
    """Simple enough for its bootstrap optimism to be trusted."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    details: Callable[[Blend, tuple[Column, ...]], Details] = lambda _blend, _columns: {}
    own_missing: bool = False
    """Its learners must see every missing value, as multiple imputation does."""
    by_hour: str | None = None
    """The `method` of a recipe that, on the hourly set, is fitted at landmark hours."""
    formula: Formula | None = None
    narrowed: Callable[[Dataset], Dataset] = lambda data: data
    """Cuts a feature set's training data down to the columns and stays that it learns from."""
    stated: Mapping[str, str] = field(default_factory=dict)
    """The options that made this recipe. A trained model keeps them among its settings."""

    def details_of(self, blend: Blend | HourlyBlend, columns: tuple[Column, ...]) -> Details:
        return self.details(blend, columns) if isinstance(blend, Blend) else {}

    def is_by_hour(self, feature_set: str) -> bool:
        return self.by_hour is not None and feature_set == "hourly"

    def described(self, settings: Mapping[str, object], feature_set: str = "") -> Method:
        method = (self.is_by_hour(feature_set) and self.by_hour) or self.method
        description = method.format_map(settings)
        return Method(
            self.name, description, {**settings, **self.stated}, self.calibrate, self.learnt
        )
