"""Which of the dictionary's variables a column holds, and in which unit, by its header."""

import re
from functools import lru_cache

from icurisk.clinical.dictionary import dictionary, find_variable, name_key
from icurisk.mapping import VariableMapping

EXTREMES = {"min", "max", "minimum", "maximum", "low", "high", "lowest", "highest", "worst"}
_AT_ADMISSION = {"first", "initial", "admission", "adm", "on", "at"}
_BRACKETED_UNIT = re.compile(r"(.+?)\s*[(\[]\s*(.+?)\s*[)\]](.*)")
_PERCENT = re.compile(r"(?i)%|(?<![a-z])(?:percent|pct)(?![a-z])")
_POINTS = re.compile(r"(.+?)[\W_]+(?:points|pts)", re.IGNORECASE)


def in_percent(header: str, unit: str | None) -> bool:
    """Whether a column of risks is in percent, by its stated unit or else its header."""
    return unit == "percent" or (unit is None and bool(_PERCENT.search(header)))


def column_variable(spelling: str) -> str | None:
    """The dictionary's name for what a column holds: `urine` is a total there, not one reading."""
    name = find_variable(spelling)
    return name and (dictionary()[name].as_column or name)


@lru_cache(maxsize=1024)
def recognise(header: str) -> VariableMapping | None:
    """What a header such as `HR`, `sodium_min`, `Urea (mmol/L)` or `age_points` says."""
    if points := _POINTS.fullmatch(header):
        return VariableMapping(points[1], points=True)
    unit = None
    if bracketed := _BRACKETED_UNIT.fullmatch(header):
        header = f"{bracketed[1]} {bracketed[3]}"
        unit = None if bracketed[2].casefold() in EXTREMES | _AT_ADMISSION else bracketed[2]
    words = [word for word in re.split(r"[\W_]+", header) if word]
    plain = [word for word in words if word.casefold() not in EXTREMES]
    # A closing "min" may also end a unit, as in `dopamine_ug_kg_min`.
    per_minute = bool(words) and words[-1].casefold() == "min"
    untimed = [word for word in plain if word.casefold() not in _AT_ADMISSION]
    spellings = [plain, untimed, *[[*untimed, "min"]] * per_minute]
    return next(filter(None, (_variable_and_unit(own, unit) for own in spellings)), None)


def _variable_and_unit(words: list[str], unit: str | None) -> VariableMapping | None:
    for length in range(len(words), max(len(words) - 4, 0), -1):
        name = find_variable(" ".join(words[:length]))
        if name is not None and length == len(words):
            return VariableMapping(name, unit)
        if name is not None and (suffix := _unit_suffix(name, "".join(words[length:]))):
            return VariableMapping(name, suffix)
    return None


def _unit_suffix(name: str, letters: str) -> str | None:
    """The unit that ends a header such as `bilirubin_umol_l`."""
    units = dictionary()[column_variable(name) or name].conversions
    key = name_key(letters).replace("μ", "u").replace("mcg", "ug")
    return next((unit for unit in units if name_key(unit).replace("μ", "u") == key), None)
