"""What a table's column holds for the severity scores, by its header or by the mapping."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from icurisk.clinical.dictionary import Variable, find_variable, load_data_file, name_key, variables
from icurisk.mapping import VariableMapping
from icurisk.sources.table.sheet import named
from icurisk.spec import Spec

Kind = Literal["number", "flag", "category"]

_EXTREMES = {"min", "max", "minimum", "maximum", "low", "high", "lowest", "highest", "worst"}
_BRACKETED_UNIT = re.compile(r"(.+?)\s*[(\[]\s*(.+?)\s*[)\]](.*)")
_POINTS = re.compile(r"(.+?)[\W_]+(?:points|pts)", re.IGNORECASE)


@dataclass(frozen=True)
class Category:
    aliases: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]
    """Each level, with its other spellings."""


@dataclass(frozen=True)
class TableVariables:
    state_unit: tuple[str, ...]
    aliases: dict[str, tuple[str, ...]]
    numbers: dict[str, Variable]
    flags: dict[str, tuple[str, ...]]
    categories: dict[str, Category]


@cache
def table_variables() -> TableVariables:
    return load_data_file("icurisk.sources.table", "variables.toml", TableVariables)


def measured(name: str) -> Variable | None:
    """The unit and ranges of a variable that is a number."""
    return table_variables().numbers.get(name) or variables().get(name)


def kind_of(name: str) -> Kind:
    own = table_variables()
    if name in own.categories:
        return "category"
    return "flag" if name in own.flags else "number"


def standard_name(spelling: str) -> str | None:
    """Our name for a variable of the dictionary, or one that only tables hold."""
    return _names_by_key().get(name_key(spelling)) or find_variable(spelling)


@cache
def _names_by_key() -> dict[str, str]:
    own = table_variables()
    spellings = [
        *own.aliases.items(),
        *own.flags.items(),
        *((name, (number.label, *number.aliases)) for name, number in own.numbers.items()),
        *((name, category.aliases) for name, category in own.categories.items()),
    ]
    return {name_key(word): name for name, others in spellings for word in (name, *others)}


@lru_cache(maxsize=1024)
def recognise(header: str) -> VariableMapping | None:
    """What a header such as `HR`, `sodium_min`, `Urea (mmol/L)` or `age_points` says."""
    if points := _POINTS.fullmatch(header):
        return VariableMapping(points[1], points=True)
    unit = None
    if bracketed := _BRACKETED_UNIT.fullmatch(header):
        header = f"{bracketed[1]} {bracketed[3]}"
        unit = None if bracketed[2].casefold() in _EXTREMES else bracketed[2]
    words = [word for word in re.split(r"[\W_]+", header) if word]
    plain = [word for word in words if word.casefold() not in _EXTREMES]
    # A closing "min" may also end a unit, as in `dopamine_ug_kg_min`.
    per_minute = bool(words) and words[-1].casefold() == "min"
    return _spelt(plain, unit) or (_spelt([*plain, "min"], unit) if per_minute else None)


def _spelt(words: list[str], unit: str | None) -> VariableMapping | None:
    for length in range(len(words), max(len(words) - 4, 0), -1):
        name = standard_name(" ".join(words[:length]))
        if name is not None and length == len(words):
            return VariableMapping(name, unit)
        if name is not None and (suffix := _unit_spelt(name, "".join(words[length:]))):
            return VariableMapping(name, suffix)
    return None


def _unit_spelt(name: str, letters: str) -> str | None:
    """The unit that ends a header such as `bilirubin_umol_l`."""
    variable = measured(name)
    units = variable.conversions if variable else ()
    key = name_key(letters).replace("μ", "u").replace("mcg", "ug")
    return next((unit for unit in units if name_key(unit).replace("μ", "u") == key), None)


def meanings(columns: Iterable[str], spec: Spec) -> dict[str, VariableMapping]:
    """The spec's mapping, and what the headers of the other columns say."""
    taken = named(*spec.variables, spec.outcome, spec.id, spec.patient, spec.admission, spec.score)
    found = {name: recognise(name) for name in columns if not taken(name)}
    return {name: meaning for name, meaning in found.items() if meaning} | spec.variables
