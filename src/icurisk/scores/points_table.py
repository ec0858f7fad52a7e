"""The contents of a score's file: its items' bands and points, and its mortality equations."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import dictionary, load_data_file, name_key
from icurisk.errors import UsageError, suggestion
from icurisk.scores.catalogue import FOLDER, score_names
from icurisk.scores.equation import Equation
from icurisk.scores.inputs import MADE_FROM
from icurisk.scores.measurements import unit_code

DIGITS = 9
"""Points that are not whole are rounded, so that their sums can be compared."""


@dataclass(frozen=True)
class Rule:
    """The points that one variable's readings earn. NaN points leave the item to other rules."""

    variable: str
    points: tuple[float, ...] = ()
    cutoffs: tuple[float, ...] = (1,)
    """Each belongs to the band above it. The default parts no from yes."""
    times: float | None = None
    """In place of bands, the points for each unit of the value."""
    inclusive: tuple[float, ...] = ()
    """The cut-offs that belong to the band below instead."""
    levels: tuple[str, ...] = ()
    """In place of cut-offs, a category's levels."""
    unit: str | None = None
    """Of the cut-offs, if it is not the variable's standard one."""
    printed: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """The table's own rounded cut-offs in other units, for values that were given in them."""
    when: str | None = None
    """A yes-or-no variable. The rule holds only for stays where it is yes."""
    unless: str | None = None
    """A yes-or-no variable. The rule does not hold for stays where it is yes."""
    within: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Other variables of the same sample, each from the first limit up to but not at the second."""
    reading: Literal["worst", "lowest", "highest"] = "worst"
    """Which of a stay's readings counts. The worst is the one that earns most points."""

    def __post_init__(self) -> None:
        if self.levels and self.levels != tuple(dictionary()[self.variable].levels):
            raise ValueError(f"{self.variable}: give every level, in order")
        if self.times is not None:
            return
        for cutoffs in (range(1, len(self.levels)) or self.cutoffs, *self.printed.values()):
            if len(cutoffs) != len(self.points) - 1 or list(cutoffs) != sorted(set(cutoffs)):
                raise ValueError(f"{self.variable}: rising cut-offs must stand between the points")
        if not set(self.inclusive) <= set(self.cutoffs):
            raise ValueError(f"{self.variable}: only a cut-off can be inclusive")

    @property
    def variables(self) -> set[str]:
        return {name for name in (self.variable, self.when, self.unless, *self.within) if name}

    @property
    def possible_points(self) -> set[float]:
        """For a rule without bands, only the two ends."""
        if self.times is not None:
            return {self.times * end for end in dictionary()[self.variable].plausible}
        return {points for points in self.points if not math.isnan(points)}

    def points_of(self, values: Floats, given_in: Floats | None = None) -> Floats:
        """`values` are in the standard unit. `given_in` has the code of each one's own unit."""
        if self.times is not None:
            return np.round(self.times * values, DIGITS)
        if self.levels:
            return np.array(self.points).take(values.astype(np.intp))
        points = self._banded(values, self.cutoffs, self.unit)
        for unit, cutoffs in self.printed.items():
            if given_in is not None and (own := given_in == unit_code(unit)).any():
                points[own] = self._banded(values[own], cutoffs, unit)
        return points

    def _banded(self, values: Floats, cutoffs: tuple[float, ...], unit: str | None) -> Floats:
        edges = np.array(cutoffs)
        if unit is not None:
            # Converted just as the values were, so that one on a cut-off stays on it.
            conversion = dictionary()[self.variable].conversion(unit, self.variable)
            edges = conversion.applied(pl.Series(edges)).to_numpy()
        edges = np.where(np.isin(self.cutoffs, self.inclusive), np.nextafter(edges, np.inf), edges)
        band = np.zeros(len(values), dtype=np.uint8)
        for edge in edges:
            band += values >= edge
        return np.array(self.points).take(band)


@dataclass(frozen=True)
class Group:
    """Patients who are known by any of these."""

    units: str
    """A pattern for their type of ICU."""
    flag: str
    """A variable that says yes."""
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class PointsTable:
    title: str
    highest: float
    """The highest possible score, as a check on the points."""
    items: dict[str, tuple[Rule, ...]]
    combine: dict[str, Literal["first", "sum", "most of all"]] = field(default_factory=dict)
    """An item takes the most points of any of its rules, unless it is named here."""
    base_points: float = 0
    """What every stay gets, before its items."""
    if_missing: dict[str, float] = field(default_factory=dict)
    """Points for a missing item, where they are not 0."""
    window: tuple[float, float] = (0, 24)
    """The events that count, in hours since ICU admission."""
    includes_last_minute: bool = True
    """Whether a reading at exactly the window's end counts."""
    equations: dict[str, Equation] = field(default_factory=dict)
    """The first gives the column `risk`, and each other one `risk_NAME`."""
    remarks_without: dict[str, str] = field(default_factory=dict)
    """What to say when the source lacks a variable that is not an item in itself."""
    subtotals: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Further columns, each the score without these items."""
    extends: str | None = None
    """The score whose file gives every key that this one's leaves out."""
    highest_given: float | None = None
    """The most that a column of totals may hold, if that is more than `highest`."""
    gcs_as_charted: bool = False
    """Whether a GCS under sedation or a tube counts as it stands."""
    summary_columns: bool = False
    """Whether a source's own worst values of the first day take the place of its events."""
    youngest: float = 18
    shortest_stay: float = 0
    """In hours. The equations do not hold for a younger patient, or a shorter stay."""
    not_for: dict[str, Group] = field(default_factory=dict)
    """Nor for these groups, which its authors left out."""
    excludes_as: str | None = None
    """The score whose `not_for` holds for this one too."""
    required: tuple[str, ...] = ()
    """The items without which a stay has no risk."""
    fewest_items: int | None = None
    """With fewer items a stay has no risk. The default is half of them."""

    def __post_init__(self) -> None:
        if unknown := self.variables() - dictionary().keys() - MADE_FROM.keys():
            raise ValueError(f"{self.title}: not in the dictionary: {sorted(unknown)}")
        if unknown := {*self.combine, *self.if_missing, *self.required} - self.items.keys():
            raise ValueError(f"{self.title}: there are no such items: {sorted(unknown)}")
        for equation in self.equations.values():
            for name, term in equation.terms.items():
                if term.weights and {*term.weights, *term.no_risk} != {*dictionary()[name].levels}:
                    raise ValueError(f"{self.title}: give a weight for every level of {name}")
        most = self.base_points + sum(max(self.possible_points(item)) for item in self.items)
        if not math.isclose(most, self.highest):
            raise ValueError(f"{self.title}: the items add up to {most}, not {self.highest}")

    @property
    def equation(self) -> Equation | None:
        return next(iter(self.equations.values()), None)

    @property
    def excluded_groups(self) -> dict[str, Group]:
        return points_table(self.excludes_as).not_for if self.excludes_as else self.not_for

    @property
    def is_log_odds(self) -> bool:
        """Whether the points are a regression's coefficients, and their base its constant."""
        return self.base_points < 0

    @property
    def lowest(self) -> float:
        return self.base_points + sum(min(0, *self.possible_points(item)) for item in self.items)

    def possible_points(self, item: str) -> list[float]:
        possible: set[float] = set()
        for rule in self.items[item]:
            own = rule.possible_points
            adds_up = self.combine.get(item) == "sum"
            possible |= own | {a + b for a in possible for b in own if adds_up}
        return sorted(possible)

    def variables(self, without: Collection[str] = ()) -> set[str]:
        """What the equations read, and the items other than those in `without`."""
        rules = [rule for item, own in self.items.items() if item not in without for rule in own]
        names = {name for rule in rules for name in rule.variables}
        names.update(*(equation.variables() for equation in self.equations.values()))
        return names - {"score", *self.subtotals}


@cache
def points_table(name: str) -> PointsTable:
    """By its file's name or its title: `saps2` or `SAPS II`."""
    if name in score_names():
        return TypeAdapter(PointsTable).validate_python(_contents(name), extra="forbid")
    for own in score_names():
        if name_key(name) in (name_key(own), name_key(points_table(own).title)):
            return points_table(own)
    raise UsageError(f"There is no score '{name}'. {suggestion(name, score_names())}")


def _contents(name: str) -> dict[str, Any]:
    own = load_data_file(__package__, f"{FOLDER}/{name}.toml", dict[str, Any])
    return _contents(own["extends"]) | own if "extends" in own else own


def same_points(name: str, other: str) -> bool:
    """Whether two scores differ only in their equations."""
    return (points_table(name).extends or name) == (points_table(other).extends or other)
