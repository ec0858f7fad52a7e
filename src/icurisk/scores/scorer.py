"""The one scorer: measurements and a points table in; points, score and published risk out."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.errors import listing
from icurisk.scores.inputs import CUFF_PRESSURES, with_inputs
from icurisk.scores.measurements import Measurements, Readings, is_lab
from icurisk.scores.points_table import DIGITS, PointsTable, Rule

MOSTLY_MISSING = "more than half of the items are missing"


@dataclass(frozen=True)
class Points:
    table: PointsTable
    by_item: dict[str, Floats]
    """NaN where the item is missing."""
    lacking: tuple[str, ...]
    """The items that the source lacks for everyone, which make the score partial."""
    incomplete: dict[str, Bools]
    """By item, the stays whose points may be too few, since a value had to be dropped."""

    def total(self, items: Collection[str] | None = None) -> Floats:
        """A missing item counts as normal. A stay with no item at all has no score."""
        chosen = {item: self.by_item[item] for item in items or self.by_item}
        total = self.table.base_points + sum(
            np.where(np.isnan(points), self.table.if_missing.get(item, 0), points)
            for item, points in chosen.items()
        )
        return np.where(self._missing(chosen) == len(chosen), np.nan, np.round(total, DIGITS))

    def totals(self) -> dict[str, Floats]:
        """The `score`, and each subtotal."""
        parts = self.table.subtotals.items()
        subtotals = {
            name: self.total([item for item in self.by_item if item not in without])
            for name, without in parts
        }
        return {"score": self.total(), **subtotals}

    def too_incomplete(self, items: Collection[str] | None = None) -> dict[str, Bools]:
        """Marks, by reason, the stays that lack so much that they would wrongly seem healthy."""
        chosen, fewest = items or self.by_item, self.table.fewest_items
        known = len(chosen) - self._missing(chosen)
        marks = {MOSTLY_MISSING: known < min(fewest or np.inf, len(chosen) / 2)}
        required = (item for item in self.table.required if item in chosen)
        return marks | {
            f"the equation needs {item}": np.isnan(self.by_item[item]) for item in required
        }

    def missing_items(self) -> pl.Series:
        """Each stay's, joined by semicolons."""
        pattern = sum(
            (np.isnan(points) | self.incomplete[item]) * 2**bit
            for bit, (item, points) in enumerate(self.by_item.items())
        )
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
    by_item, lacking, incomplete = {}, [], {}
    lost = _lost_variables(measurements)
    for item, rules in table.items.items():
        incomplete[item] = np.full(measurements.stays, False)
        if item in measurements.points:
            points = measurements.points[item]
            held = is_lab(rules[0].variable) or measurements.shows(int(np.isfinite(points).sum()))
        else:
            combine = table.combine.get(item, "most")
            points = _item_points(rules, combine, measurements)
            held = _is_held(rules, combine, points, measurements)
            for name in with_inputs(rule.variable for rule in rules) & lost.keys():
                incomplete[item] |= lost[name]
            # The other values cannot show that the item is normal.
            points[incomplete[item] & (points == 0)] = np.nan
        by_item[item] = points
        if not held:
            lacking.append(item)
    return Points(table, by_item, tuple(lacking), incomplete)


def _lost_variables(measurements: Measurements) -> dict[str, Bools]:
    """By variable, the stays whose every value of it was impossible."""
    pooled = {cuff: name for name, cuff in CUFF_PRESSURES.items()}
    lost: dict[str, Bools] = {}
    for own, dropped in measurements.impossible:
        if len(dropped.stay):
            name = pooled.get(own, own)
            none_left = np.isnan(measurements.highest(name))
            marks = none_left & ~np.isnan(dropped.highest(measurements.stays))
            lost[name] = marks | lost.get(name, False)
    return lost


def _item_points(rules: tuple[Rule, ...], combine: str, measurements: Measurements) -> Floats:
    points = np.full(measurements.stays, np.nan)
    for rule in rules:
        if rule.variable in measurements.readings:
            earned = _rule_points(rule, measurements)
            if combine.startswith("most"):
                points = np.fmax(points, earned)
            else:
                added = np.nan_to_num(earned) if combine == "sum" else 0
                points = np.where(np.isnan(points), earned, points + added)
    return points


def _rule_points(rule: Rule, measurements: Measurements) -> Floats:
    readings, stays = measurements.readings[rule.variable], measurements.stays
    given_in = measurements.units.get(rule.variable)
    if rule.within:
        readings, given_in = _sampled(rule, measurements), None
    if rule.reading != "worst":
        extreme = readings.lowest if rule.reading == "lowest" else readings.highest
        readings, given_in = Readings.of(extreme(stays)), None
    points = Readings(readings.stay, rule.points_of(readings.value, given_in)).highest(stays)
    if rule.when is not None:
        points[~measurements.is_yes(rule.when)] = np.nan
    if rule.unless is not None:
        points[measurements.is_yes(rule.unless)] = np.nan
    return points


def _sampled(rule: Rule, measurements: Measurements) -> Readings:
    """The readings whose sample has its other values within the rule's limits."""
    for stay, values in measurements.samples:
        if values.keys() >= {rule.variable, *rule.within}:
            fits = ~np.isnan(values[rule.variable])
            for name, (low, high) in rule.within.items():
                fits &= (low <= values[name]) & (values[name] < high)
            return Readings(stay[fits], values[rule.variable][fits])
    return Readings.of(np.empty(0))


def _is_held(
    rules: tuple[Rule, ...], combine: str, points: Floats, measurements: Measurements
) -> bool:
    """Whether the source could give the item to every stay. A sum needs all of its parts.

    Knowing who was not ventilated, without any blood gas, decides the item for some stays only.
    """
    usable = [rule for rule in rules if all(map(measurements.holds, rule.variables))]
    if combine in ("sum", "most of all"):
        return len(usable) == len(rules)
    return not np.isnan(points).any() or any(not np.isnan(rule.points).any() for rule in usable)


def why_no_risk(points: Points, measurements: Measurements) -> str | None:
    """Why the published equation gives no stay a risk, if so."""
    title, equation = points.table.title, points.table.equation
    if equation is None:
        return f"{title} has no published mortality equation"
    if points.lacking:
        return partial_reason(title, points.lacking)
    absent = equation.absent_terms(points.totals(), measurements)
    return f"the {title} equation needs {' and '.join(absent)}" if absent else None


def partial_reason(title: str, lacking: Collection[str]) -> str:
    return (
        f"the score is partial (no {listing(lacking, most=16)}), and the published equation "
        f"holds only for the whole {title}"
    )
