"""The one scorer: measurements and a points table in; points, score and published risk out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.errors import listing
from icurisk.scores.measurements import Measurements, Readings
from icurisk.scores.points_table import Equation, PointsTable, Rule

MOSTLY_MISSING = "more than half of the items are missing"


@dataclass(frozen=True)
class Points:
    table: PointsTable
    by_item: dict[str, Floats]
    """NaN where the item is missing."""
    lacking: tuple[str, ...]
    """The items that the source lacks for everyone, which make the score partial."""

    def total(self, items: Collection[str] | None = None) -> Floats:
        """A missing item counts as normal. A stay with no item at all has no score."""
        chosen = {item: self.by_item[item] for item in items or self.by_item}
        total = self.table.base_points + sum(
            np.where(np.isnan(points), self.table.if_missing.get(item, 0), points)
            for item, points in chosen.items()
        )
        return np.where(self._missing(chosen) == len(chosen), np.nan, total)

    def mostly_missing(self, items: Collection[str] | None = None) -> Bools:
        """Marks the stays whose score is so incomplete that they would wrongly seem healthy."""
        chosen = items or self.by_item
        return 2 * self._missing(chosen) > len(chosen)

    def missing_items(self) -> pl.Series:
        """Each stay's, joined by semicolons."""
        pattern = sum(np.isnan(p) * 2**bit for bit, p in enumerate(self.by_item.values()))
        patterns = pl.Series(np.asarray(pattern))
        names = {
            code: ";".join(item for bit, item in enumerate(self.by_item) if code >> bit & 1) or None
            for code in patterns.unique()
        }
        return patterns.replace_strict(names, return_dtype=pl.String)

    def _missing(self, items: Collection[str]) -> Floats:
        counts: Floats = np.sum([np.isnan(self.by_item[item]) for item in items], axis=0)
        return counts


def award_points(table: PointsTable, measurements: Measurements) -> Points:
    by_item, lacking = {}, []
    for item, rules in table.items.items():
        if item in measurements.points:
            points = measurements.points[item]
            held = measurements.shows(int(np.isfinite(points).sum()))
        else:
            combine = table.combine.get(item, "most")
            points = _item_points(rules, combine, measurements)
            held = _is_held(rules, combine, points, measurements)
        by_item[item] = points
        if not held:
            lacking.append(item)
    return Points(table, by_item, tuple(lacking))


def _item_points(rules: tuple[Rule, ...], combine: str, measurements: Measurements) -> Floats:
    points = np.full(measurements.stays, np.nan)
    for rule in rules:
        if rule.variable in measurements.readings:
            earned = _rule_points(rule, measurements)
            if combine == "most":
                points = np.fmax(points, earned)
            else:
                added = np.nan_to_num(earned) if combine == "sum" else 0
                points = np.where(np.isnan(points), earned, points + added)
    return points


def _rule_points(rule: Rule, measurements: Measurements) -> Floats:
    readings, stays = measurements.readings[rule.variable], measurements.stays
    if rule.reading != "worst":
        extreme = readings.lowest if rule.reading == "lowest" else readings.highest
        readings = Readings.of(extreme(stays))
    earned = rule.points_of(readings.value, measurements.units.get(rule.variable))
    points = Readings(readings.stay, earned).highest(stays)
    if rule.when is not None:
        points[measurements.highest(rule.when) != 1] = np.nan
    if rule.unless is not None:
        points[measurements.highest(rule.unless) == 1] = np.nan
    return points


def _is_held(
    rules: tuple[Rule, ...], combine: str, points: Floats, measurements: Measurements
) -> bool:
    """Whether the source could give the item to every stay. A sum needs all of its parts.

    Knowing who was not ventilated, without any blood gas, decides the item for some stays only.
    """
    usable = [rule for rule in rules if all(map(measurements.holds, rule.variables))]
    if combine == "sum":
        return len(usable) == len(rules)
    return not np.isnan(points).any() or any(not np.isnan(rule.points).any() for rule in usable)


def why_no_risk(points: Points, measurements: Measurements) -> str | None:
    """Why the published equation gives no stay a risk, if so."""
    title, equation = points.table.title, points.table.equation
    if equation is None:
        return f"{title} has no published mortality equation"
    if points.lacking:
        return partial_reason(title, points.lacking)
    terms = equation.terms.items()
    absent = [
        term.label for name, term in terms if name != "score" and not measurements.holds(name)
    ]
    return f"the {title} equation needs {' and '.join(absent)}" if absent else None


def partial_reason(title: str, lacking: Collection[str]) -> str:
    return (
        f"the score is partial (no {listing(lacking, most=16)}), and the published equation "
        f"holds only for the whole {title}"
    )


def published_risk(
    equation: Equation, score: Floats, measurements: Measurements
) -> tuple[Floats, Mapping[str, Bools]]:
    """Each stay's risk, and marks by reason for those that lack a term of the equation."""
    logit, unknown = equation.logit(score), {}
    for name, term in equation.terms.items():
        values = score if name == "score" else measurements.highest(name)
        logit = logit + term.logit(values)
        unknown[f"the equation needs {term.label}"] = np.isnan(values)
    return 1 / (1 + np.exp(-logit)), unknown
