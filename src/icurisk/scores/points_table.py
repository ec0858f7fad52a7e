"""A severity score as data: its items' bands and points, and its mortality equation."""

import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import load_data_file, name_key
from icurisk.errors import UsageError, suggestion
from icurisk.sources.table.headers import measured, table_variables

SCORES = ("saps2", "saps1", "apache2", "sofa", "oasis")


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

    def __post_init__(self) -> None:
        if self.levels and self.levels != tuple(table_variables().categories[self.variable].levels):
            raise ValueError(f"{self.variable}: give every level, in order")
        for cutoffs in (self.cutoffs or range(1, len(self.levels)), *self.printed.values()):
            if len(cutoffs) != len(self.points) - 1 or list(cutoffs) != sorted(set(cutoffs)):
                raise ValueError(f"{self.variable}: rising cut-offs must stand between the points")
        if not set(self.inclusive) <= set(self.cutoffs):
            raise ValueError(f"{self.variable}: only a cut-off can be inclusive")

    def points_of(self, values: Floats, given_in: str | None = None) -> Floats:
        """`values` are in the standard unit, but may have been `given_in` another."""
        points: Floats = np.array(self.points)
        if self.levels:
            return points.take(values.astype(np.intp))
        cutoffs, unit = self.cutoffs, self.unit
        if given_in is not None and given_in in self.printed:
            cutoffs, unit = self.printed[given_in], given_in
        edges = np.array(cutoffs)
        variable = measured(self.variable)
        if unit is not None and variable is not None:
            # Converted just as the values were, so that one on a cut-off stays on it.
            edges = variable.conversion(unit, self.variable).applied(pl.Series(edges)).to_numpy()
        edges = np.where(np.isin(self.cutoffs, self.inclusive), np.nextafter(edges, np.inf), edges)
        band = np.zeros(len(values), dtype=np.uint8)
        for edge in edges:
            band += values >= edge
        return points.take(band)


@dataclass(frozen=True)
class Term:
    times: float
    label: str


@dataclass(frozen=True)
class Equation:
    """Log odds of hospital death: intercept + per_point × S + per_log_point × ln(S + 1) + terms."""

    intercept: float
    per_point: float
    per_log_point: float = 0.0
    terms: dict[str, Term] = field(default_factory=dict)

    def logit(self, score: Floats) -> Floats:
        """Without the terms."""
        return self.intercept + self.per_point * score + self.per_log_point * np.log1p(score)


@dataclass(frozen=True)
class PointsTable:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    title: str
    highest: int
    items: dict[str, tuple[Rule, ...]]
    """An item takes the most points that any reading earns under any of its rules."""
    first_known: tuple[str, ...] = ()
    """Items that take the first rule that gives points, instead."""
    if_missing: dict[str, float] = field(default_factory=dict)
    """Points for a missing item, where they are not 0."""
    includes_last_minute: bool = True
    """Whether a reading at exactly 24:00 belongs to the first day."""
    equation: Equation | None = None
    remarks_without: dict[str, str] = field(default_factory=dict)
    """What to say when the source lacks a variable that is not an item in itself."""

    def __post_init__(self) -> None:
        most = sum(max(self.possible_points(item)) for item in self.items)
        if most != self.highest:
            raise ValueError(f"{self.title}: the items add up to {most}, not {self.highest}")

    def possible_points(self, item: str) -> list[float]:
        return sorted({p for rule in self.items[item] for p in rule.points if not math.isnan(p)})

    def variables(self, item: str) -> set[str]:
        return {name for rule in self.items[item] for name in (rule.variable, rule.when) if name}


@cache
def points_table(name: str) -> PointsTable:
    """By its name or its title: `saps2` or `SAPS II`."""
    key = name_key(name).replace("ii", "2").replace("sapsi", "saps1")
    if key not in SCORES:
        raise UsageError(f"There is no score '{name}'. {suggestion(name, SCORES)}")
    return load_data_file("icurisk.scores", f"tables/{key}.toml", PointsTable)
