"""The variables that icurisk knows: their units, conversions, and plausible and normal ranges."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import polars as pl
from pydantic import TypeAdapter

from icurisk.errors import InputError, listing

Shape = TypeVar("Shape")

# Converted values are rounded, or 102.6 µmol/L of bilirubin would fall just short of 6 mg/dL.
CONVERTED_DIGITS = 9

_UNIT_SYNONYMS = {
    "torr": "mmhg",
    "cel": "°c",
    "celsius": "°c",
    "fahrenheit": "°f",
    "percent": "%",
    "min-1": "/min",
    "permin": "/min",
    "gpt/l": "109/l",
    "seconds": "s",
    "year": "years",
    "yr": "years",
    "yrs": "years",
    "lbs": "lb",
    "inches": "in",
    "mval/l": "meq/l",
}


def load_data_file(package: str, name: str, shape: type[Shape]) -> Shape:
    """A TOML file shipped in `package`, checked against the type `shape`."""
    text = files(package).joinpath(name).read_text(encoding="utf-8")
    return TypeAdapter(shape).validate_python(tomllib.loads(text))


@dataclass(frozen=True)
class Conversion:
    offset: float = 0
    times: float = 1
    per: float = 1

    def apply(self, value: pl.Expr) -> pl.Expr:
        if self == Conversion():
            return value
        return ((value + self.offset) * self.times / self.per).round_sig_figs(CONVERTED_DIGITS)

    def applied(self, values: pl.Series) -> pl.Series:
        return pl.select(self.apply(pl.lit(values))).to_series()

    def undo(self, standard: pl.Expr) -> pl.Expr:
        return standard * self.per / self.times - self.offset


@dataclass(frozen=True)
class Variable:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    label: str
    unit: str
    plausible: tuple[float, float]
    normal: tuple[float, float] | None = None
    lab: bool = False
    aliases: tuple[str, ...] = ()
    units: dict[str, Conversion] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for low, high in filter(None, (self.plausible, self.normal)):
            if low > high:
                raise ValueError(f"{self.label}: the range {low} to {high} runs backwards")

    @property
    def conversions(self) -> dict[str, Conversion]:
        return {self.unit: Conversion(), **self.units}

    def find_conversion(self, unit: str) -> Conversion | None:
        key = _unit_key(unit)
        return next((way for name, way in self.conversions.items() if _unit_key(name) == key), None)

    def conversion(self, unit: str, place: str) -> Conversion:
        """How to turn `unit` into the standard unit. `place` starts the error message."""
        found = self.find_conversion(unit)
        if found is None:
            raise InputError(
                f"{place}: the unit '{unit}' cannot be converted for {self.label}. "
                f"Known units: {listing(self.conversions, most=12)}."
            )
        return found

    def fitting_units(self, values: pl.Series, share: float = 0.5) -> list[str]:
        """One name for each unit in which over this share of the raw values is plausible."""
        names = {way: name for name, way in reversed(self.conversions.items())}
        return [
            name
            for name, way in self.conversions.items()
            if names[way] == name and self._plausible_share(values, way) > share
        ]

    def check_unit(self, values: pl.Series, unit: str, place: str) -> None:
        """Refuse raw values that cannot be in the stated unit, naming a unit that would fit."""
        present = values.drop_nulls().drop_nans()
        if present.is_empty() or self._plausible_share(present, self.conversion(unit, place)) > 0.5:
            return
        fitting = self.fitting_units(present, share=0.9)
        fix = f"They look like {fitting[0]}: state" if fitting else "State"
        median: Any = present.median()
        raise InputError(
            f"{place}: values near {median:g} cannot be {self.label} in {unit}. "
            f"{fix} the right unit in the mapping."
        )

    def _plausible_share(self, values: pl.Series, conversion: Conversion) -> float:
        inside = conversion.apply(pl.lit(values)).is_between(*self.plausible)
        return float(pl.select(inside.mean()).item())


def _unit_key(unit: str) -> str:
    """Spellings of one unit (`µmol/L`, `umol/l`, `mcmol / L`) share a key."""
    micro = re.sub(r"μ|mc(?=g|mol|l)", "u", unit.casefold())
    bare = re.sub(r"[\s^*.\[\]]|^[x×]|(?<=10)e(?=\d)", "", micro)
    key = bare.replace("º", "°").replace("³", "3").replace("⁹", "9")
    return _UNIT_SYNONYMS.get(key, key)


@cache
def variables() -> dict[str, Variable]:
    return load_data_file("icurisk.clinical", "variables.toml", dict[str, Variable])


def name_key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_variable(name: str) -> str | None:
    """The dictionary's name for a variable given by its name, label or an alias."""
    return _names_by_key().get(name_key(name))


@cache
def _names_by_key() -> dict[str, str]:
    return {
        name_key(spelling): name
        for name, variable in variables().items()
        for spelling in (name, variable.label, *variable.aliases)
    }
