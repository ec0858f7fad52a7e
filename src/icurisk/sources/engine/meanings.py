"""What each of a source's names stands for, and how its values become the dictionary's unit."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import polars as pl

from icurisk.clinical.dictionary import (
    YES_OR_NO,
    Conversion,
    Variable,
    dictionary,
    find_variable,
    variables,
)
from icurisk.errors import Faults, InputError, UsageError, listing
from icurisk.mapping import VariableMapping
from icurisk.sources.engine.kinds import Kind
from icurisk.sources.names import folded

Samples = Mapping[str | None, pl.Series]
"""Some values of one variable, by the unit that is written beside them."""

# A few values in a strange unit are slips. More are a feed, whose loss would change the risks.
_MAX_STRAYS, _MAX_STRAY_SHARE = 10, 0.1
_UNITLESS = ("points", "pH", "ratio")


@dataclass(frozen=True)
class Series:
    """The readings under one name of one stream."""

    place: str
    running_total: bool | None = False
    """None: stop if it seems to be one."""


@dataclass(frozen=True)
class Target:
    """What becomes of one kind's events."""

    variable: str | None
    """None drops them."""
    series: Series | None = None
    """None for events that are taken as they are."""
    steps: tuple[Conversion, ...] = ()
    unit: str | None = None
    """For the events' column `unit`."""


class Meanings:
    """The user's mapping of names, over the dictionary's own spellings."""

    def __init__(self, mapping: Mapping[str, VariableMapping]) -> None:
        self._mapping = {folded(name): meaning for name, meaning in mapping.items()}

    def of(self, own: str) -> VariableMapping:
        """With the dictionary's name as its `variable`, or else the name that the user gave."""
        meaning = self._mapping.get(folded(own), VariableMapping(own))
        name = measured_name(meaning.variable)
        if name is None and meaning.variable and folded(meaning.variable) != folded(own):
            names = {n.casefold(): key for key, v in variables().items() for n in (key, v.label)}
            if close := get_close_matches(meaning.variable.casefold(), names, n=1, cutoff=0.8):
                raise UsageError(
                    f"The mapping of '{own}': there is no variable '{meaning.variable}'. "
                    f"Did you mean '{names[close[0]]}'?"
                )
        return replace(meaning, variable=name or meaning.variable)


def measured_name(spelling: str) -> str | None:
    """Our name for a variable that events can hold."""
    name = find_variable(spelling)
    return name if name in variables() or name == "Urea" else None


def is_yes_or_no(name: str | None) -> bool:
    return name in variables() and variables()[name].unit == YES_OR_NO


def tidy(spelling: str) -> str:
    return " ".join(unicodedata.normalize("NFC", spelling).split())


def interpret(
    kinds: Sequence[Kind], meanings: Meanings, unread: Counter[str], faults: Faults
) -> list[Target]:
    """A target for each kind. Names that differ only in case or spacing are one."""
    targets = [Target(kind.name) for kind in kinds]
    groups = defaultdict[tuple[str, int], list[int]](list)
    spellings: dict[str, str] = {}
    for number, kind in enumerate(kinds):
        if kind.stream.units == "standard":
            unread["events without a value"] += kind.blanks
            continue
        name = tidy(kind.name)
        spellings[name.lower()] = min(name, spellings.get(name.lower(), name))
        groups[name.lower(), id(kind.stream)].append(number)
    for (key, _), numbers in sorted(groups.items(), key=lambda group: group[0][0]):
        own = [kinds[number] for number in numbers]
        with faults.caught():
            found = _targets(spellings[key], own, meanings.of(spellings[key]), unread)
            for number, target in zip(numbers, found, strict=True):
                targets[number] = target
    return targets


def _targets(
    own: str, kinds: list[Kind], meaning: VariableMapping, unread: Counter[str]
) -> list[Target]:
    stream, name = kinds[0].stream, meaning.variable
    if not name:
        unread["events that the mapping leaves out"] += sum(k.values + k.blanks for k in kinds)
        return [Target(None)] * len(kinds)
    unread["events without a value"] += sum(kind.blanks for kind in kinds)
    rows = [kind.first_row for kind in kinds if kind.first_row is not None]
    place = f"{stream.name}, variable '{own}'" + (f" (from row {min(rows)})" if rows else "")
    codes = {folded(word): tidy(code) for word, code in meaning.codes.items()}
    units = [kind.unit and (codes.get(folded(kind.unit), kind.unit) or None) for kind in kinds]
    samples: dict[str | None, pl.Series] = {}
    for unit, kind in zip(units, kinds, strict=True):
        if kind.values:
            samples[unit] = (
                pl.concat([samples[unit], kind.sample]) if unit in samples else kind.sample
            )
    name = _as_rate(name, samples, meaning.unit)
    if stream.units == "counted":
        meant = _usable_units(name, samples, meaning.unit, place)
        lost = sum(
            kind.values for unit, kind in zip(units, kinds, strict=True) if unit not in meant
        )
        if lost > max(_MAX_STRAYS, _MAX_STRAY_SHARE * sum(kind.values for kind in kinds)):
            meant = units_meant(name, samples, meaning.unit, place)
    else:
        meant = units_meant(name, samples, meaning.unit, place)
    suspect = name == "Urine" and stream.units == "checked" and meaning.running_total is None
    series = Series(place, None if suspect else bool(meaning.running_total))
    for unit, kind in zip(units, kinds, strict=True):
        if kind.values and unit not in meant:
            unread[f"values of {name} whose unit is unknown or does not fit"] += kind.values
    return [_target(name, meant[unit], series) if unit in meant else Target(None) for unit in units]


def _target(name: str, unit: str | None, series: Series) -> Target:
    if unit is None:
        return Target(name, series)
    variable = dictionary()[name]
    steps = [variable.conversion(unit, series.place)]
    if name == "Urea":
        return Target("BUN", series, (*steps, variables()["BUN"].conversion("mmol/L", name)))
    given = variable.unit_name(unit)
    converting = tuple(step for step in steps if step != Conversion())
    return Target(name, series, converting, None if given == variable.unit else given)


def _as_rate(name: str, samples: Samples, stated: str | None) -> str:
    """Urine that is given only in units such as mL/h is another variable."""
    if name != "Urine":
        return name
    volume, rate = variables()[name], variables()["UrinePerDay"]
    given: list[str | None] = [unit for unit in samples if unit] or [stated]
    rates = (u and rate.find_conversion(u) and not volume.find_conversion(u) for u in given)
    return "UrinePerDay" if all(rates) else name


def units_meant(
    name: str, samples: Samples, stated: str | None, place: str
) -> dict[str | None, str | None]:
    """For each written unit, the one to convert from, if any. `stated` is the mapping's."""
    written = sorted(filter(None, samples))
    variable = dictionary().get(name)
    if is_yes_or_no(name) or not samples:
        return dict.fromkeys(samples)
    if variable is None or not variable.unit:
        if len({folded(unit) for unit in written}) > 1:
            raise InputError(
                f"{place}: comes in {listing(written)}, and the dictionary cannot convert it. Use "
                'one unit, match the spellings under `codes`, or leave it out with variable = "".'
            )
        return dict.fromkeys(samples)
    every = pl.concat(samples.values())
    if variable.unit in _UNITLESS:
        stated = variable.unit
    if stated is not None and (
        variable.unit in _UNITLESS or _overrides(variable, every, written, stated, place)
    ):
        variable.to_standard(every, stated, place)
        return dict.fromkeys(samples, stated)
    for unit in sorted(samples, key=lambda unit: unit or ""):
        variable.to_standard(samples[unit], unit or stated, place)
    return {unit: unit or stated or variable.unit for unit in samples}


def _usable_units(
    name: str, samples: Samples, stated: str | None, place: str
) -> dict[str | None, str | None]:
    """Like `units_meant`, without the units that would stop it. The most common come first."""
    meant: dict[str | None, str | None] = {}
    for unit in sorted(samples, key=lambda unit: (-len(samples[unit]), unit or "")):
        try:
            meant = units_meant(name, {u: samples[u] for u in (*meant, unit)}, stated, place)
        except InputError:
            continue
    return meant


def _overrides(
    variable: Variable, numbers: pl.Series, written: list[str], stated: str, place: str
) -> bool:
    """Whether the mapping's unit replaces the table's, as it does one that cannot be right."""
    meant = variable.conversion(stated, place)
    found = [variable.find_conversion(unit) for unit in written]
    if not written or meant in found:
        return False
    fitting = [variable.conversions[unit] for unit in variable.fitting_units(numbers)]
    if len(written) == 1 and found[0] not in fitting:
        return True
    raise InputError(
        f"{place}: the table says {listing(written)}, but the mapping says {stated}. Remove that "
        f'`unit` or, if the table is wrong, add codes = {{ "{written[0]}" = "{stated}" }}.'
    )
