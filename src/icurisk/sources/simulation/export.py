"""Simulated cohorts as a hospital's export: clock times, long names and SI units."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.sources.cohort import Cohort
from icurisk.sources.elapsed import time_after

SI_UNITS = {
    **dict.fromkeys(("Bilirubin", "Creatinine"), "µmol/L"),
    **dict.fromkeys(("BUN", "Cholesterol", "Glucose", "Mg"), "mmol/L"),
    **dict.fromkeys(("PaCO2", "PaO2"), "kPa"),
    **dict.fromkeys(("Platelets", "WBC"), "10^9/L"),
    **dict.fromkeys(("TroponinI", "TroponinT"), "ng/L"),
    "Albumin": "g/L",
    "HCT": "L/L",
    "FiO2": "%",
}

# Enough for a value to convert back to just what it was.
_DIGITS = 12


def write_export(cohorts: Iterable[Cohort], folder: Path) -> None:
    """Write a batch at a time, under headers that need no mapping."""
    with (folder / "stays.csv").open("wb") as stays, (folder / "events.csv").open("wb") as events:
        for batch, cohort in enumerate(cohorts):
            for table, file in ((_stays(cohort), stays), (_events(cohort), events)):
                table.write_csv(file, include_header=batch == 0, datetime_format="%Y-%m-%d %H:%M")


def _stays(cohort: Cohort) -> pl.DataFrame:
    return cohort.stays.select(
        *("stay_id", "patient_id", "admission_id", "site", "sex", "icu_type", "admission_type"),
        "admitted_at",
        age=pl.col("age").floor().cast(pl.Int64),
        earlier_stays=pl.col("earlier_stays").cast(pl.Int64),
        discharged_at=time_after(pl.col("hours_observed")),
        hospital_admitted_at=time_after(-pl.col("hours_before_icu")),
        hospital_discharged_at=time_after(pl.col("hospital_days") * 24),
        died=pl.col("died").cast(pl.Int8),
        died_at=time_after(pl.col("death_hours")),
    )


def _events(cohort: Cohort) -> pl.DataFrame:
    clocks = cohort.stays.select("stay_id", "admitted_at").with_row_index("stay")
    written = []
    for (name,), rows in cohort.events.partition_by("variable", as_dict=True).items():
        variable = variables()[str(name)]
        unit = SI_UNITS.get(str(name), variable.unit)
        value = variable.conversions[unit].undo(pl.col("value")).round_sig_figs(_DIGITS)
        written.append(
            rows.with_columns(variable=pl.lit(variable.label), value=value, unit=pl.lit(unit))
        )
    return (
        pl.concat(written)
        .sort("stay", "hours", "variable", maintain_order=True)
        .join(clocks, on="stay", maintain_order="left")
        .select(
            "stay_id",
            time_after(pl.col("hours")).alias("time"),
            "variable",
            "value",
            "unit",
        )
    )
