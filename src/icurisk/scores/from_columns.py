"""What a score reads from the clinical columns of a table, or of an export's stays."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import dictionary, find_variable, name_key
from icurisk.errors import InputError, UsageError, listing, suggestion
from icurisk.scores.catalogue import score_names
from icurisk.scores.derivation import NORMAL_GCS
from icurisk.scores.inputs import MADE_FROM, SUPPORT, with_inputs
from icurisk.scores.measurements import (
    DAY_HOURS,
    Measurements,
    Readings,
    Samples,
    level_codes,
    unit_code,
)
from icurisk.scores.points_table import PointsTable, points_table
from icurisk.sources.cohort import Cohort, Meaning
from icurisk.sources.coma_scale import GCS_PARTS

_MAX_FAULTS_SHOWN = 9


def reads_events(cohort: Cohort, table: PointsTable) -> bool:
    """Otherwise the score reads columns of worst values, as a table or eICU has them."""
    summarised = any(meaning.first_day for meaning in cohort.meanings.values())
    return cohort.source.time_series and not (summarised and table.summary_columns)


def column_measurements(cohort: Cohort, table: PointsTable, assume_recorded: bool) -> Measurements:
    """An item's points where a column gives them; else the values that earn them.

    Beside events, the columns give only what is known at admission, such as chronic disease.
    """
    found = Measurements(cohort.stays.height, assume_recorded)
    for header, meaning in cohort.meanings.items():
        if meaning.points and (item := _item(table, meaning.variable, meaning.mapped)):
            if item in found.points:
                raise UsageError(
                    f"{cohort.name}: two columns give the points for {item}. Keep one."
                )
            found.points[item] = _given_points(cohort, header, table, item)

    needed = with_inputs(table.variables(without=found.points))
    from_events = reads_events(cohort, table)
    columns = {
        header: meaning
        for header, meaning in cohort.meanings.items()
        if not meaning.points
        and meaning.variable in needed
        and (dictionary()[meaning.variable].held_in == "stays" or not from_events)
    }
    # A column that the user mapped wins over those that only have a fitting header.
    mapped = {meaning.variable for meaning in columns.values() if meaning.mapped}
    unused = [header for header, m in columns.items() if m.variable in mapped and not m.mapped]
    if unused:
        found.remarks.append(f"The mapping's columns were used in place of {listing(unused)}.")
    columns = {header: meaning for header, meaning in columns.items() if header not in unused}
    _raise_faults(cohort, *columns)
    for header, meaning in columns.items():
        _add_column(found, cohort.clinical[header], meaning)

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
            found.replace(name, np.minimum(found.highest(name), most))
    return found


def table_samples(found: Measurements) -> Samples:
    """Add a row's GCS and acid-base pairs to the samples, and return its blood gas."""
    _add_coma_scale(found)
    if found.readings.keys() >= {"pH", "PaCO2"}:
        # Of a day's extremes, the most acid gas is taken to be the one with most carbon dioxide.
        pairs = {
            "pH": np.r_[found.lowest("pH"), found.highest("pH")],
            "PaCO2": np.r_[found.highest("PaCO2"), found.lowest("PaCO2")],
        }
        found.samples.append(Samples(np.tile(np.arange(found.stays), 2), pairs))
    return _gases(found)


def _add_coma_scale(found: Measurements) -> None:
    """The total from its parts where it is not given, and normal where it could not be tested."""
    has_parts = found.readings.keys() >= set(GCS_PARTS)
    if not has_parts and "GCS" not in found.readings:
        return
    scale = {name: found.lowest(name) for name in NORMAL_GCS}
    summed = np.sum([scale[part] for part in GCS_PARTS], axis=0)
    scale["GCS"] = np.where(np.isnan(scale["GCS"]), summed, scale["GCS"])
    for name in NORMAL_GCS if has_parts else ["GCS"]:
        scale[name][found.is_yes("GCSUntestable")] = NORMAL_GCS[name]
        found.replace(name, scale[name])
    if has_parts:
        found.samples.append(Samples(np.arange(found.stays), {p: scale[p] for p in GCS_PARTS}))


def _gases(found: Measurements) -> Samples:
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
    tube = "Intubated" if "Intubated" in found.readings else "MechVent"
    values["intubated"] = found.highest(tube)[stay]
    values["unit"] = np.concatenate([np.empty(0), *(found.units[name] for name in names)])
    return Samples(stay, values)


def _item(table: PointsTable, spelling: str, required: bool) -> str | None:
    """The item that a points column names. It may be another score's."""
    by_name = [item for item in table.items if name_key(spelling) == name_key(item)]
    by_variable = [
        item
        for item, (first, *_) in table.items.items()
        if find_variable(spelling) in (first.variable, *MADE_FROM.get(first.variable, ())[:1])
    ]
    if by_name or by_variable:
        return [*by_name, *by_variable][0]
    if required and not any(_item(points_table(name), spelling, False) for name in score_names()):
        hint = suggestion(spelling, table.items)
        raise UsageError(f"{table.title} has no item '{spelling}' to take points. {hint}")
    return None


def _raise_faults(cohort: Cohort, *headers: str) -> None:
    """All at once, so that a table without units need not be corrected a column at a time."""
    if faults := [cohort.faults[header] for header in headers if header in cohort.faults]:
        causes = "\n".join(fault.cause for fault in faults[:_MAX_FAULTS_SHOWN])
        raise InputError(f"{causes}\n{max(fault.advice for fault in faults)}".strip())


def _given_points(cohort: Cohort, header: str, table: PointsTable, item: str) -> Floats:
    _raise_faults(cohort, header)
    points, possible = cohort.clinical[header], table.possible_points(item)
    banded = table.items[item][0].times is None
    wrong = (
        ~(points.is_in(possible) if banded else points.is_between(possible[0], possible[-1]))
    ).arg_true()
    if len(wrong):
        raise InputError(
            f"{cohort.name}, stay {cohort.stays['stay_id'][wrong[0]]}, column '{header}': "
            f"{points[wrong[0]]:g} cannot be {table.title} points for {item}, which gives "
            f"{listing((f'{p:g}' for p in possible), most=13)}. Is it a value, or another score's?"
        )
    return points.to_numpy()


def _add_column(found: Measurements, column: pl.Series, meaning: Meaning) -> None:
    name, variable = meaning.variable, dictionary()[meaning.variable]
    if variable.levels:
        found.add(name, Readings.of(level_codes(name, column)))
        return
    # A source's own worst values have been through its checks, and gave the scores that it stores.
    implausible = ~column.is_between(*variable.plausible) & (not meaning.first_day)
    if implausible.any():
        found.dropped[f"implausible {column.name}"] = int(implausible.sum())
        found.impossible.append((name, Readings.of(column.set(~implausible, None).to_numpy())))
    if variable.lab and not column.count():
        found.remarks.append(f"'{column.name}' is empty in every row, and counts as normal.")
    stated = meaning.unit and variable.units and variable.find_conversion(meaning.unit)
    unit = unit_code(variable.unit_name(meaning.unit or "")) if stated else np.nan
    found.add(name, Readings.of(column.set(implausible, None).to_numpy()), unit)
