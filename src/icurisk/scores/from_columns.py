"""What a score reads from the clinical columns of a table, or of an export's stays."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import dictionary, find_variable, name_key
from icurisk.errors import InputError, UsageError, listing, suggestion
from icurisk.scores.catalogue import score_names
from icurisk.scores.derivation import MADE_FROM, SUPPORT, BloodGases, with_inputs
from icurisk.scores.measurements import DAY_HOURS, Measurements, Readings, level_codes
from icurisk.scores.points_table import PointsTable, points_table
from icurisk.sources.cohort import Cohort

_MAX_FAULTS_SHOWN = 9


def column_measurements(cohort: Cohort, table: PointsTable) -> Measurements:
    """An item's points where a column gives them; else the values that earn them.

    Beside events, the columns give only what is known at admission, such as chronic disease.
    """
    found = Measurements(cohort.stays.height)
    for header, meaning in cohort.meanings.items():
        if meaning.points and (item := _item(table, meaning.variable, meaning.mapped)):
            if item in found.points:
                raise UsageError(
                    f"{cohort.name}: two columns give the points for {item}. Keep one."
                )
            found.points[item] = _given_points(cohort, header, table, item)

    needed = with_inputs(table.variables(without=found.points))
    columns = {
        header: meaning
        for header, meaning in cohort.meanings.items()
        if not meaning.points
        and meaning.variable in needed
        and (dictionary()[meaning.variable].held_in == "stays" or not cohort.source.time_series)
    }
    # A column that the user mapped wins over those that only have a fitting header.
    mapped = {meaning.variable for meaning in columns.values() if meaning.mapped}
    unused = [header for header, m in columns.items() if m.variable in mapped and not m.mapped]
    if unused:
        found.remarks.append(f"The mapping's columns were used in place of {listing(unused)}.")
    columns = {header: meaning for header, meaning in columns.items() if header not in unused}
    _raise_faults(cohort, *columns)
    for header, meaning in columns.items():
        _add_column(found, cohort.clinical[header], meaning.variable, meaning.unit)

    if sum(meaning.variable == "FiO2" for meaning in columns.values()) > 1:
        del found.readings["FiO2"]
        found.remarks.append(
            "FiO2 was not used: with several columns of it, none is known to belong to the PaO2."
        )
    if "MechVent" not in found.readings:  # CPAP alone does not tell who was ventilated.
        found.readings.pop("CPAP", None)
    # A column is the total of one day at most.
    for name, most in (("UrineHours", DAY_HOURS), ("UrineIrrigant", np.inf)):
        if name in found.readings:
            found.readings[name] = Readings.of(np.minimum(found.highest(name), most))
    return found


def table_gases(found: Measurements) -> BloodGases:
    """A row's PaO2, PaCO2, FiO2 and ventilation are taken to be those of one blood gas."""
    names = [name for name in ("PaO2", "PFRatio", "AaGradient") if name in found.readings]
    stay = np.concatenate([np.empty(0, int), *(found.readings[name].stay for name in names)])
    values: dict[str, Floats] = {
        name: np.concatenate(
            [found.readings[row].value * (1 if row == name else np.nan) for row in names]
        )
        for name in names
    }
    for other in found.readings.keys() & ("FiO2", "PaCO2"):
        values[other] = found.readings[other].lowest(found.stays)[stay]
    values["supported"] = np.fmax(*map(found.highest, SUPPORT))[stay]
    return BloodGases(stay, values)


def _item(table: PointsTable, spelling: str, required: bool) -> str | None:
    """The item that a points column names. It may be another score's."""
    for item, rules in table.items.items():
        first = rules[0].variable
        names = (first, *MADE_FROM.get(first, ())[:1])
        if name_key(spelling) == name_key(item) or find_variable(spelling) in names:
            return item
    if required and not any(_item(points_table(name), spelling, False) for name in score_names()):
        hint = suggestion(spelling, table.items)
        raise UsageError(f"{table.title} has no item '{spelling}' to take points. {hint}")
    return None


def _raise_faults(cohort: Cohort, *headers: str) -> None:
    """All at once, so that a table without units need not be corrected a column at a time."""
    if faults := [cohort.faults[header] for header in headers if header in cohort.faults]:
        causes, advice = zip(*(fault.partition("\n")[::2] for fault in faults), strict=True)
        raise InputError("\n".join([*causes[:_MAX_FAULTS_SHOWN], max(advice)]).strip())


def _given_points(cohort: Cohort, header: str, table: PointsTable, item: str) -> Floats:
    _raise_faults(cohort, header)
    points, possible = cohort.clinical[header], table.possible_points(item)
    wrong = (~points.is_in(possible)).arg_true()
    if len(wrong):
        raise InputError(
            f"{cohort.name}, stay {cohort.stays['stay_id'][wrong[0]]}, column '{header}': "
            f"{points[wrong[0]]:g} cannot be {table.title} points for {item}, which gives "
            f"{listing((f'{p:g}' for p in possible), most=13)}. Is it a value, or another score's?"
        )
    return points.to_numpy()


def _add_column(found: Measurements, column: pl.Series, name: str, unit: str | None) -> None:
    variable = dictionary()[name]
    if variable.levels:
        found.add(name, Readings.of(level_codes(name, column)))
        return
    implausible = ~column.is_between(*variable.plausible)
    if implausible.any():
        found.dropped[f"implausible {column.name}"] = int(implausible.sum())
    found.add(name, Readings.of(column.set(implausible, None).to_numpy()))
    # The cut-offs printed for one unit must not be applied to a second column in another.
    given_in = variable.unit_name(unit) if unit and variable.units else variable.unit
    if found.units.setdefault(name, given_in) != given_in:
        found.units[name] = variable.unit
