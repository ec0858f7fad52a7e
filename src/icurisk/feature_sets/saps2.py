"""SAPS II's items before they become points: admission data and the first day's worst values."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.errors import InputError, listing
from icurisk.feature_sets.columns import Column, Features, Request, category, stack
from icurisk.feature_sets.scoring import measure_and_award
from icurisk.feature_sets.worst_values import charted_variables
from icurisk.scores.measurements import Measurements
from icurisk.scores.points_table import Rule, points_table
from icurisk.sources.cohort import Cohort
from icurisk.sources.table.headers import measured

_NAMES = {"SysABP": "SysBP", "SupportedPFRatio": "PaO2/FiO2", "RespiratorySupport": "Ventilated"}


def build(cohort: Cohort, request: Request) -> Features:
    table = points_table("saps2")
    found, points = measure_and_award(cohort, table, request.spec, request.hours)
    columns = []
    for item, rules in table.items.items():
        if item in found.points:
            columns.append((Column(f"{item}_points", item), found.points[item]))
        else:
            columns.extend(_columns(rules, found))

    remarks = list(found.remarks)
    if request.columns is not None:
        _require_columns(cohort, request.columns, [column for column, _ in columns])
    elif points.lacking:
        remarks.append(f"Of the SAPS II items, the data lacks {listing(points.lacking, most=15)}.")
    if cohort.diagnoses is not None:
        remarks.append("Chronic diseases are those coded in the patient's earlier admissions.")
    inputs = () if cohort.layout == "table" else charted_variables(table)
    return Features(*stack(columns), inputs, found.dropped, tuple(remarks))


def _columns(rules: tuple[Rule, ...], found: Measurements) -> Iterator[tuple[Column, Floats]]:
    for rule in filter(lambda rule: found.holds(rule.variable), rules):
        name = _NAMES.get(rule.variable, rule.variable)
        values = _worst(rule, found)
        if rule.levels or rule.variable == "RespiratorySupport":
            codes = pl.Series(values, nan_to_null=True).cast(pl.UInt32)
            yield category(name, pl.Series(rule.levels or ("no", "yes")).gather(codes))
        else:
            yield Column(name, name), values


def _worst(rule: Rule, found: Measurements) -> Floats:
    """The end that earns more points; where both earn alike, the one further from normal."""
    readings = found.readings[rule.variable]
    steps = np.diff(rule.points)
    if not (steps < 0).any():
        return readings.highest(found.stays)
    low = readings.lowest(found.stays)
    variable = measured(rule.variable)
    if not (steps > 0).any() or variable is None or variable.normal is None:
        return low
    high = readings.highest(found.stays)
    gain = rule.points_of(high) - rule.points_of(low)
    further = (low + high) / 2 >= np.mean(variable.normal)
    return np.where((gain > 0) | ((gain == 0) & further), high, low)


def _require_columns(cohort: Cohort, trained: tuple[Column, ...], built: list[Column]) -> None:
    """A whole item that is absent would be read as unmeasured, and so mostly as normal."""
    names = {column.name for column in built}
    absent = [column.name for column in trained if column.name not in names]
    if absent:
        raise InputError(
            f"{cohort.name} lacks {listing(absent, most=16)}, which this model was trained with. "
            "Add them, or train a model on data like this."
        )
