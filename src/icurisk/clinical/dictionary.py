"""The variables that icurisk knows: their units, conversions, and plausible and normal ranges."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from icurisk.arrays import Floats
from icurisk.errors import InputError, listing

# Converted values are rounded, or 102.6 µmol/L of bilirubin would fall just short of 6 mg/dL.
CONVERTED_DIGITS = 9

YES_OR_NO = "0/1"
# In an export's stays table, any other measurement has no time and may come from after the window.
MEASURED_AT_ADMISSION = ("Height", "Weight")

_FILES = ("variables.toml", "score_inputs.toml", "apache_diagnoses.toml")

# As exports, FHIR and MEDS write a code's system before it.
_CODE_SYSTEM = re.compile(r"(?i)^(?:(?:https?://)?loinc(?:\.org)?|omop)\s*[/:|_ ]+")


def load_data_file[Shape](package: str, name: str, shape: type[Shape]) -> Shape:
    """A TOML file shipped in `package`, checked against `shape`. An unknown key is an error."""
    text = files(package).joinpath(name).read_text(encoding="utf-8")
    return TypeAdapter(shape).validate_python(tomllib.loads(text), extra="forbid")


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
        return values if self == Conversion() else pl.select(self.apply(pl.lit(values))).to_series()

    def undo(self, standard: pl.Expr) -> pl.Expr:
        return standard * self.per / self.times - self.offset


@dataclass(frozen=True)
class Variable:
    """An entry of variables.toml, which explains each key."""

    label: str
    unit: str = ""
    plausible: tuple[float, float] = (0, 1)
    normal: tuple[float, float] | None = None
    lab: bool = False
    aliases: tuple[str, ...] = ()
    loinc: tuple[str, ...] = ()
    omop: tuple[int, ...] = ()
    any_blood: tuple[str, ...] = ()
    units: dict[str, Conversion] = field(default_factory=dict)
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    held_in: Literal["events", "table", "stays"] = "events"
    as_column: str | None = None
    without_unit: Literal["if clear", "standard", "refuse", "refuse in a column"] = "if clear"

    def __post_init__(self) -> None:
        for low, high in filter(None, (self.plausible, self.normal)):
            if low > high:
                raise ValueError(f"{self.label}: the range {low} to {high} runs backwards")
        if not self.unit and not self.levels:
            raise ValueError(f"{self.label}: give a unit, or the levels of a category")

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

    def unit_name(self, unit: str) -> str:
        """The dictionary's first spelling of a unit that it knows."""
        conversion = self.find_conversion(unit)
        return next(name for name, own in self.conversions.items() if own == conversion)

    def fitting_units(self, values: pl.Series | Floats, share: float = 0.5) -> list[str]:
        """The units in which more than this share of the raw values is plausible."""
        units = dict.fromkeys(map(self.unit_name, self.conversions))
        numbers = np.asarray(values)
        return [u for u in units if self._plausible_share(numbers, self.conversions[u]) > share]

    def to_standard(
        self, values: pl.Series, unit: str | None, place: str, in_column: bool = False
    ) -> pl.Series:
        """Convert raw values to the standard unit, or refuse them. Units are never guessed.

        One or two implausible events may be typing errors, which cleaning drops and counts. A value
        `in_column` is its stay's only one, and would then score as normal, so it is always checked.
        """
        present = (values.drop_nulls() if values.has_nulls() else values).to_numpy()
        present = present[~gaps] if (gaps := np.isnan(present)).any() else present
        if unit is None and len(present):
            self._require_standard_unit(present, place, in_column)
        conversion = self.conversion(unit or self.unit, place)
        if not in_column and not present.all():  # As a disconnected probe charts, in any unit.
            present = present[present != 0]
        enough = len(present) > (0 if in_column else 2)
        if enough and self._plausible_share(present, conversion) <= 0.5:
            fitting = self.fitting_units(present, share=0.9)
            fix = f"They look like {fitting[0]}: state" if fitting else "State"
            raise InputError(
                f"{place}: values near {np.median(present):g} cannot be {self.label} in "
                f"{unit or self.unit}. {fix} the right unit in the mapping."
            )
        return conversion.applied(values)

    def _require_standard_unit(self, values: Floats, place: str, in_column: bool) -> None:
        nonzero = values if values.all() else values[values != 0]  # Zero fits nearly every unit.
        fitting = self.fitting_units(nonzero) if len(nonzero) else []
        accepted = fitting[:1] if self.without_unit == "standard" else fitting
        refused = ("refuse", "refuse in a column") if in_column else ("refuse",)
        if self.without_unit in refused or accepted not in ([], [self.unit]):
            units = fitting or [self.unit]
            choices = " or ".join([*units, "another unit"] if units == [self.unit] else units)
            raise InputError(
                f"{place}: has values without a unit, which could be in {choices}. "
                f"State it in a column's header, as ({units[0]}), or in the mapping under "
                f'[variables], as unit = "{units[0]}".'
            )

    def _plausible_share(self, values: Floats, conversion: Conversion) -> float:
        low, high = (end * conversion.per / conversion.times for end in self.plausible)
        # A converted value is rounded, and so reaches an end from just outside it.
        slack = (conversion != Conversion()) * 10.0**-CONVERTED_DIGITS
        low, high = (
            end - conversion.offset for end in (low - slack * abs(low), high * (1 + slack))
        )
        return np.count_nonzero((values >= low) & (values <= high)) / len(values)


@lru_cache(maxsize=4096)
def _unit_key(unit: str) -> str:
    """Spellings of one unit (`µmol/L`, `umol/l`, `mcmol / L`) share a key."""
    # UCUM's notes in braces, as in {beats}/min, do not change the unit.
    micro = re.sub(r"μ|mc(?=g|mol|l)", "u", re.sub(r"\{.*?\}", "", unit).casefold())
    bare = re.sub(r"[\s^*.\[\]]|^[x×]|(?<=10)e(?=\d)", "", micro)
    key = bare.replace("º", "°").replace("³", "3").replace("⁹", "9")
    return _unit_synonyms().get(key, key)


@cache
def _unit_synonyms() -> dict[str, str]:
    spellings = load_data_file("icurisk.clinical", "units.toml", dict[str, tuple[str | int, ...]])
    return {str(other): key for key, others in spellings.items() for other in others}


def is_unit_concept(concept: str) -> bool:
    """Whether the dictionary knows this OMOP id of a unit."""
    return concept in _unit_synonyms()


@cache
def dictionary() -> dict[str, Variable]:
    """Every variable, by its name."""
    parts = (load_data_file(__package__, name, dict[str, Variable]) for name in _FILES)
    return {name: variable for part in parts for name, variable in part.items()}


@cache
def variables() -> dict[str, Variable]:
    """The variables that events can hold."""
    return {name: entry for name, entry in dictionary().items() if entry.held_in == "events"}


@cache
def unit_names() -> tuple[str, ...]:
    """Every unit that the dictionary knows."""
    return tuple(sorted({unit for entry in dictionary().values() for unit in entry.conversions}))


def urea_as_bun(millimolar: pl.Series) -> pl.Series:
    return dictionary()["BUN"].conversion("mmol/L", "Urea").applied(millimolar)


def name_key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_variable(name: str) -> str | None:
    """The dictionary's name for a variable given by its name, label, an alias or a code."""
    key = name_key(name)
    return _names_by_key().get(key) or variables_by_code().get(bare_code(name)) or _lab_test(key)


def _lab_test(key: str) -> str | None:
    """One that is named with its specimen, or in the singular: `Blood leucocyte count`."""
    names = _names_by_key()
    bare = re.sub(r"^(blood|serum|plasma)|(blood|serum|plasma|count|level)$", "", key)
    found = names.get(bare) or (names.get(f"{bare}s") if len(bare) > 5 else None)
    return found if found and dictionary()[found].lab else None


def bare_code(spelling: str) -> str:
    """Without its system. The hyphen stays: a hospital's own item 21600 is not LOINC's 2160-0."""
    return _CODE_SYSTEM.sub("", spelling.strip()).removesuffix(".0")


@cache
def variables_by_code() -> dict[str, str]:
    """The dictionary's name for each LOINC code and OMOP concept id."""
    entries = dictionary().items()
    return {str(code): name for name, entry in entries for code in (*entry.loinc, *entry.omop)}


def arterial_variable(code: str) -> str | None:
    """The variable that a code for any blood holds where its samples are all arterial."""
    return next((n for n, entry in variables().items() if bare_code(code) in entry.any_blood), None)


@cache
def _names_by_key() -> dict[str, str]:
    return {
        name_key(spelling): name
        for name, variable in dictionary().items()
        for spelling in (name, variable.label, *variable.aliases)
    }
