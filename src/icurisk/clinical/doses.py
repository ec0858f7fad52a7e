"""The units of an infusion's rate, however a source spells them."""

import polars as pl

_MICROGRAMS = {"ng": 0.001, "ug": 1.0, "µg": 1.0, "μg": 1.0, "mcg": 1.0, "mg": 1000.0}
_MINUTES = {"min": 1, "h": 60, "hr": 60, "hour": 60}
# MIMIC's older records leave out the slashes.
_UNIT = rf"^({'|'.join(_MICROGRAMS)})/?(kg)?/?({'|'.join(_MINUTES)})$"


def micrograms_a_minute(rate: pl.Expr, unit: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The rate, which is null for an unknown unit, and whether it is for each kilogram."""
    parts = unit.str.to_lowercase().str.extract_groups(_UNIT).struct
    micrograms = parts[0].replace_strict(_MICROGRAMS, default=None)
    minutes = parts[2].replace_strict(_MINUTES, default=None)
    return rate * micrograms / minutes, parts[1].is_not_null()
