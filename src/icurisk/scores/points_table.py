"""The contents of a score's file: its items' bands and points, and its mortality equations."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import dictionary, load_data_file, name_key
from icurisk.errors import UsageError, suggestion
from icurisk.scores.catalogue import FOLDER, score_names
from icurisk.scores.derivation import MADE_FROM


@dataclass(frozen=True)
class Rule:
    """The points that one variable's readings earn. NaN points leave the item to other rules."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    variable: str
    points: tuple[float, ...]
    cutoffs: tuple[float, ...] = ()
    """Each belongs to the band above it, which closes the gaps of a printed table."""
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
    reading: Literal["worst", "lowest", "highest"] = "worst"
    """Which of a stay's readings counts. The worst is the one that earns most points."""

    def __post_init__(self) -> None:
        if self.levels and self.levels != tuple(dictionary()[self.variable].levels):
            raise ValueError(f"{self.variable}: give every level, in order")
        for cutoffs in (self.cutoffs or range(1, len(self.levels)), *self.printed.values()):
            if len(cutoffs) != len(self.points) - 1 or list(cutoffs) != sorted(set(cutoffs)):
                raise ValueError(f"{self.variable}: rising cut-offs must stand between the points")
        if not set(self.inclusive) <= set(self.cutoffs):
            raise ValueError(f"{self.variable}: only a cut-off can be inclusive")

    @property
    def variables(self) -> set[str]:
        return {name for name in (self.variable, self.when, self.unless) if name}

    def points_of(self, values: Floats, given_in: str | None = None) -> Floats:
        """`values` are in the standard unit, but may have been `given_in` another."""
        points: Floats = np.array(self.points)
        if self.levels:
            return points.take(values.astype(np.intp))
        cutoffs, unit = self.cutoffs, self.unit
        if given_in is not None and given_in in self.printed:
            cutoffs, unit = self.printed[given_in], given_in
        edges = np.array(cutoffs)
        if unit is not None:
            # Converted just as the values were, so that one on a cut-off stays on it.
            conversion = dictionary()[self.variable].conversion(unit, self.variable)
            edges = conversion.applied(pl.Series(edges)).to_numpy()
        edges = np.where(np.isin(self.cutoffs, self.inclusive), np.nextafter(edges, np.inf), edges)
        band = np.zeros(len(values), dtype=np.uint8)
        for edge in edges:
            band += values >= edge
        return points.take(band)


@dataclass(frozen=True)
class Term:
    """Adds times × value, and coefficient × max(value − knot, 0)³ for each knot of a spline."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    times: float
    label: str
    knots: tuple[tuple[float, float], ...] = ()
    """Each is a knot and its coefficient."""

    def logit(self, values: Floats) -> Floats:
        cubes = (weight * np.maximum(values - knot, 0) ** 3 for knot, weight in self.knots)
        return sum(cubes, self.times * values)


@dataclass(frozen=True)
class Equation:
    """Log odds of death: intercept + per_point × S + per_log_point × ln(S + log_offset) + terms."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    intercept: float
    per_point: float = 0.0
    per_log_point: float = 0.0
    log_offset: float = 1.0
    terms: dict[str, Term] = field(default_factory=dict)
    """By variable. The term `score` reads the score itself."""

    def logit(self, score: Floats) -> Floats:
        """Without the terms."""
        # Without this term, a score may be too far below zero to have a logarithm.
        log = np.log1p(score + (self.log_offset - 1)) if self.per_log_point else 0.0
        return self.intercept + self.per_point * score + self.per_log_point * log


@dataclass(frozen=True)
class PointsTable:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    title: str
    highest: float
    """The highest possible score, as a check on the points."""
    items: dict[str, tuple[Rule, ...]]
    combine: dict[str, Literal["first", "sum"]] = field(default_factory=dict)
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
    score_option: bool = False
    """Whether this is the score that the option `score` names a column of."""

    def __post_init__(self) -> None:
        if unknown := self.variables() - dictionary().keys() - MADE_FROM.keys():
            raise ValueError(f"{self.title}: not in the dictionary: {sorted(unknown)}")
        if unknown := {*self.combine, *self.if_missing} - self.items.keys():
            raise ValueError(f"{self.title}: there are no such items: {sorted(unknown)}")
        most = self.base_points + sum(max(self.possible_points(item)) for item in self.items)
        if not math.isclose(most, self.highest):
            raise ValueError(f"{self.title}: the items add up to {most}, not {self.highest}")

    @property
    def equation(self) -> Equation | None:
        return next(iter(self.equations.values()), None)

    def possible_points(self, item: str) -> list[float]:
        possible: set[float] = set()
        for rule in self.items[item]:
            own = {points for points in rule.points if not math.isnan(points)}
            adds_up = self.combine.get(item) == "sum"
            possible |= own | {a + b for a in possible for b in own if adds_up}
        return sorted(possible)

    def variables(self, without: Collection[str] = ()) -> set[str]:
        """What the equations read, and the items other than those in `without`."""
        rules = [rule for item, own in self.items.items() if item not in without for rule in own]
        names = {name for rule in rules for name in rule.variables}
        return names.union(*(equation.terms for equation in self.equations.values())) - {"score"}


@cache
def points_table(name: str) -> PointsTable:
    """By its file's name or its title: `saps2` or `SAPS II`."""
    if name in score_names():
        return load_data_file(__package__, f"{FOLDER}/{name}.toml", PointsTable)
    for own in score_names():
        if name_key(name) in (name_key(own), name_key(points_table(own).title)):
            return points_table(own)
    raise UsageError(f"There is no score '{name}'. {suggestion(name, score_names())}")
