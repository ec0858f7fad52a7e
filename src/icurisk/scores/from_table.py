"""A score's measurements from a table's columns, in the user's names and units."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import Variable, name_key, variables
from icurisk.errors import InputError, UsageError, listing, suggestion
from icurisk.mapping import VariableMapping
from icurisk.scores.measurements import (
    DAY_HOURS,
    HIGH_FIO2,
    SUPPORT,
    Measurements,
    Readings,
    daily_urine,
    level_codes,
    oxygen_variables,
)
from icurisk.scores.points_table import SCORES, PointsTable, points_table
from icurisk.sources.cohort import Cohort
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.columns import read_mapped
from icurisk.sources.table.headers import (
    kind_of,
    meanings,
    measured,
    standard_name,
    table_variables,
)
from icurisk.sources.table.sheet import numbered_rows
from icurisk.spec import Spec

_DISEASE_FLAGS = {
    "MetastaticCancer": "metastatic cancer",
    "HaematologicMalignancy": "haematologic malignancy",
    "AIDS": "AIDS",
}
# The other columns from which a rule's variable can be made.
_MADE_FROM = {
    "SysABP": ("NISysABP",),
    "MAP": ("NIMAP",),
    "BUN": ("Urea",),
    "Urine": ("UrineIrrigant", "UrineHours"),
    "PFRatio": ("PaO2", "FiO2"),
    "SupportedPFRatio": ("PFRatio", "PaO2", "FiO2", *SUPPORT),
    "RespiratorySupport": SUPPORT,
    "GradientOnHighFiO2": ("AaGradient", "PaO2", "PaCO2", "FiO2"),
    "PaO2OnLowFiO2": ("PaO2", "FiO2"),
    "ChronicDisease": tuple(_DISEASE_FLAGS),
    "ElectiveSurgery": ("AdmissionType",),
    "EmergencySurgery": ("AdmissionType",),
}
_BESIDE_EVENTS = {
    *("ChronicDisease", *_DISEASE_FLAGS, "ChronicOrganFailure", "AcuteRenalFailure"),
    *("ElectiveSurgery", "DiagnosticWeight"),
}

Columns = dict[str, list[Floats]]
"""For each variable, its columns in the standard unit: one, or such as the lowest and highest."""


def table_measurements(cohort: Cohort, table: PointsTable, spec: Spec) -> Measurements:
    """An item's own points where a column gives them; else the values that earn them.

    Beside events, the columns give only what is known of the admission, such as chronic disease.
    """
    found = Measurements(cohort.stays.height)
    mapped = {
        column: meaning
        for column, meaning in meanings([*cohort.columns.columns, *cohort.faults], spec).items()
        if column in cohort.columns.columns or column in cohort.faults
    }
    for column, meaning in mapped.items():
        if meaning.points and (item := _item(table, meaning.variable, column in spec.variables)):
            if item in found.points:
                raise UsageError(
                    f"{cohort.name}: two columns give the points for {item}. Keep one."
                )
            found.points[item] = _given_points(cohort, column, table, item)

    needed = {name for item in table.items.keys() - found.points for name in table.variables(item)}
    needed |= set(table.equation.terms if table.equation else ())
    needed |= {source for name in needed for source in _MADE_FROM.get(name, ())}
    if cohort.layout != "table":
        needed &= _BESIDE_EVENTS
    holding = {
        column: name
        for column, meaning in mapped.items()
        if not meaning.points and (name := standard_name(meaning.variable)) in needed and name
    }
    # A column that the spec maps wins over those that merely have a fitting header.
    chosen = {name for column, name in holding.items() if column in spec.variables}
    passed_over = [c for c, name in holding.items() if name in chosen and c not in spec.variables]
    if passed_over:
        found.remarks.append(f"The mapping's columns were used in place of {listing(passed_over)}.")
    holding = {column: name for column, name in holding.items() if column not in passed_over}
    _require_units(cohort, [c for c in holding if mapped[c].unit is None], holding)
    columns: Columns = defaultdict(list)
    for column, name in holding.items():
        columns[name].append(_values(cohort, column, name, mapped[column].unit, found))
    _add_readings(dict(columns), found)
    return found


def _item(table: PointsTable, spelling: str, insist: bool) -> str | None:
    """The item that a points column names. It may be another score's."""
    for item, rules in table.items.items():
        first = rules[0].variable
        names = (first, *_MADE_FROM.get(first, ())[:1])
        if name_key(spelling) == name_key(item) or standard_name(spelling) in names:
            return item
    if insist and not any(_item(points_table(other), spelling, False) for other in SCORES):
        hint = suggestion(spelling, table.items)
        raise UsageError(f"{table.title} has no item '{spelling}' to take points. {hint}")
    return None


def _cells(cohort: Cohort, column: str) -> Cells:
    if column in cohort.faults:
        raise InputError(
            f"{cohort.faults[column]}\nIts header made it a score item. If it is none, rename it, "
            "or map the right column under [variables] in --spec."
        )
    values = cohort.columns[column]
    return Cells(cohort.name, column, values, numbered_rows(1, len(values)))


def _given_points(cohort: Cohort, column: str, table: PointsTable, item: str) -> Floats:
    points = read_mapped(_cells(cohort, column), VariableMapping(item, points=True))
    possible = table.possible_points(item)
    wrong = (~points.is_in(possible)).arg_true()
    if len(wrong):
        raise InputError(
            f"{cohort.name}, stay {cohort.stays['stay_id'][wrong[0]]}, column '{column}': "
            f"{points[wrong[0]]:g} cannot be {table.title} points for {item}, which gives "
            f"{listing((f'{p:g}' for p in possible), most=13)}. Is it a value, or another score's?"
        )
    return points.to_numpy()


def _require_units(cohort: Cohort, columns: Collection[str], holding: dict[str, str]) -> None:
    unclear = {
        column: variable
        for column in columns
        if holding[column] in table_variables().state_unit
        and (variable := measured(holding[column]))
        and _cells(cohort, column).values.is_not_null().any()
    }
    if unclear:
        choices = (f"'{c}' ({' or '.join(_distinct_units(v))})" for c, v in unclear.items())
        column, variable = next(iter(unclear.items()))
        raise InputError(
            f"{cohort.name}: state the unit of {listing(choices, most=9)}.\nPut it in the header, "
            f"as '{column} ({variable.unit})', or under [variables] in --spec, as "
            f'"{column}" = {{ variable = "{holding[column]}", unit = "{variable.unit}" }}.'
        )


def _values(
    cohort: Cohort, column: str, name: str, unit: str | None, found: Measurements
) -> Floats:
    # A column that is also a predictor was read as one, so its words may still need reading.
    cells = _cells(cohort, column)
    values = read_mapped(cells, VariableMapping(name))
    variable = measured(name)
    if kind_of(name) == "category":
        return level_codes(name, values)
    if kind_of(name) == "flag" or variable is None:
        return values.to_numpy()
    unit = unit or variable.unit
    variable.check_unit(values, unit, cells.place)
    standard = variable.conversion(unit, cells.place).applied(values).to_numpy()
    low, high = variable.plausible
    implausible = (standard < low) | (standard > high)
    if implausible.any():
        found.dropped[f"implausible {column}"] = int(implausible.sum())
    # The cut-offs printed for one unit must not be applied to a second column in another.
    if found.units.setdefault(name, _unit_name(variable, unit)) != _unit_name(variable, unit):
        found.units[name] = variable.unit
    return np.where(implausible, np.nan, standard)


def _distinct_units(variable: Variable) -> list[str]:
    return list(dict.fromkeys(_unit_name(variable, u) for u in variable.conversions))


def _unit_name(variable: Variable, unit: str) -> str:
    """The first of a unit's spellings."""
    conversion = variable.conversion(unit, variable.label)
    return next(name for name, own in variable.conversions.items() if own == conversion)


def _add_readings(columns: Columns, found: Measurements) -> None:
    def highest(*names: str) -> Floats:
        every = [values for name in names for values in columns.get(name, ())]
        worst: Floats = np.fmax.reduce([np.full(found.stays, np.nan), *every])
        return worst

    if "Urine" in columns:
        hours = np.fmin(highest("UrineHours"), DAY_HOURS)
        irrigant = np.nan_to_num(highest("UrineIrrigant"))
        columns["Urine"] = [daily_urine(total - irrigant, hours) for total in columns["Urine"]]
    for values in columns.pop("Urea", ()):
        nitrogen = variables()["BUN"].conversion("mmol/L", "urea").applied(pl.Series(values))
        columns.setdefault("BUN", []).append(nitrogen.to_numpy())
    for cuff, pooled in (("NISysABP", "SysABP"), ("NIMAP", "MAP")):
        if cuff in columns:
            columns[pooled] = columns.get(pooled, []) + columns.pop(cuff)
    # One flag alone would call everyone with either of the other diseases free of all three.
    if all(flag in columns for flag in _DISEASE_FLAGS):
        codes = level_codes("ChronicDisease", pl.Series(list(_DISEASE_FLAGS.values())))
        for flag, code in zip(_DISEASE_FLAGS, codes, strict=True):
            columns.setdefault("ChronicDisease", []).append(highest(flag) * code)
    if "MechVent" in columns:
        columns["RespiratorySupport"] = [highest(*SUPPORT)]
    _add_oxygen(columns, highest("RespiratorySupport"), found)

    for values in columns.pop("AdmissionType", ()):
        found.add_admission_type(values)
    for name, every in columns.items():
        for values in every:
            found.add(name, Readings.of(values))


def _add_oxygen(columns: Columns, supported: Floats, found: Measurements) -> None:
    """A table's PaO2, PaCO2 and FiO2 are taken to be those of one blood gas."""
    unknown = np.full(found.stays, np.nan)
    fio2, *more = columns.get("FiO2", [unknown])
    if more:
        found.remarks.append(
            "FiO2 was not used: with several columns of it, none is known to belong to the PaO2."
        )
    paired = "FiO2" in columns and not more
    paco2 = np.fmin.reduce(columns.get("PaCO2", [unknown]))
    has_gradient = "AaGradient" in columns
    made = ["PaO2OnLowFiO2"] * (has_gradient or "PaCO2" in columns)
    made += ["GradientOnHighFiO2"] * (not has_gradient and "PaCO2" in columns)
    if "PFRatio" not in columns:
        made.append("PFRatio")
        found.units["PFRatio"] = found.units.get("PaO2", "mmHg")
    for pao2 in columns.get("PaO2", ()) if paired else ():
        derived = oxygen_variables(pao2, fio2, paco2, supported)
        for name in made:
            columns.setdefault(name, []).append(derived[name])
    if paired and has_gradient:
        columns["GradientOnHighFiO2"] = [
            np.where(fio2 >= HIGH_FIO2, gradient, np.nan) for gradient in columns["AaGradient"]
        ]
    if "RespiratorySupport" in columns and "PFRatio" in columns:
        ratios = [np.where(supported == 1, ratio, np.nan) for ratio in columns["PFRatio"]]
        columns.setdefault("SupportedPFRatio", []).extend(ratios)
        found.units.setdefault("SupportedPFRatio", found.units["PFRatio"])
