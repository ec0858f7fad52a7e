"""SAPS II's items before they become points: admission data and the first day's worst values."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import variables
from icurisk.errors import InputError, listing
from icurisk.feature_sets.columns import Column, Features, Request, category, stack
from icurisk.feature_sets.scoring import measure_and_award
from icurisk.feature_sets.worst_values import charted_variables
from icurisk.findings import Finding
from icurisk.scores.measurements import Measurements
from icurisk.scores.points_table import Rule, points_table
from icurisk.sources.cohort import Cohort

COLUMN_NAMES = {
    "SysABP": "SysBP",
    "DailyUrine": "Urine",
    "SupportedPFRatio": "PaO2/FiO2",
    "RespiratorySupport": "Ventilated",
}


def build(cohort: Cohort, request: Request) -> Features:
    table = replace(points_table("saps2"), gcs_as_charted=True)
    trained = request.columns
    found, points = measure_and_award(cohort, table, request.hours, bool(trained))
    columns = []
    for item, rules in table.items.items():
        if item in found.points:
            columns.append((Column(f"{item}_points", item), found.points[item]))
        else:
            columns.extend(_columns(rules, found))

    remarks = [Finding("score_inputs", text) for text in found.remarks]
    built = {column.name for column, _ in columns}
    if absent := listing((c.name for c in trained or () if c.name not in built), most=16):
        lack = f"{cohort.name} lacks {absent}, which this model was trained with."
        if not cohort.source.time_series:
            raise InputError(f"{lack} Add the columns, or map them under [variables] in --spec.")
        text = f"{lack} They count as unmeasured, so the risks may be too low."
        remarks.append(Finding("trained_items_absent", text))
    elif points.lacking and trained is None:
        text = f"Of the SAPS II items, the data lacks {listing(points.lacking, most=15)}."
        remarks.append(Finding("partial_score", text))
    if cohort.diagnoses is not None:
        text = "Chronic diseases are those coded in the patient's earlier admissions."
        remarks.append(Finding("earlier_diagnoses_only", text))
    names = [
        COLUMN_NAMES.get(r.variable, r.variable) for rules in table.items.values() for r in rules
    ]
    unrecorded = frozenset({*names, *(f"{item}_points" for item in table.items)} - built)
    inputs = charted_variables(table) if cohort.source.time_series else ()
    return Features(*stack(columns), inputs, found.dropped, tuple(remarks), unrecorded)


def _columns(rules: tuple[Rule, ...], found: Measurements) -> Iterator[tuple[Column, Floats]]:
    for rule in filter(lambda rule: found.holds(rule.variable), rules):
        name = COLUMN_NAMES.get(rule.variable, rule.variable)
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
    variable = variables().get(rule.variable)
    if not (steps > 0).any() or variable is None or variable.normal is None:
        return low
    high = readings.highest(found.stays)
    gain = rule.points_of(high) - rule.points_of(low)
    further = (low + high) / 2 >= np.mean(variable.normal)
    return np.where((gain > 0) | ((gain == 0) & further), high, low)
