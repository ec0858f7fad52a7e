"""What is known when a stay begins: the patient, the unit, and diagnoses of earlier admissions."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.icd import CHAPTERS, chapter_of
from icurisk.feature_sets.cleaning import plausible_bounds
from icurisk.feature_sets.columns import Column, category, stack
from icurisk.sources.cohort import Cohort

# The challenge and MIMIC give no age above this, so every source is read alike.
_OLDEST = 90
_CHAPTER_COLUMNS = [Column(f"Earlier.{chapter}", "Earlier diagnoses") for chapter in CHAPTERS]


def admission_columns(cohort: Cohort) -> tuple[tuple[Column, ...], Floats, list[str]]:
    """The columns, their values, and the names of those that the source cannot record."""
    stays = cohort.stays
    age, (youngest, oldest) = stays["age"].to_numpy(), plausible_bounds()["Age"]
    columns = [
        (
            Column("Age", "Age"),
            np.where((age < youngest) | (age > oldest), np.nan, age.clip(max=_OLDEST)),
        ),
        category("Sex", stays["sex"]),
        category("ICUType", stays["icu_type"]),
    ]
    history = [
        category("AdmissionType", stays["admission_type"]),
        (
            Column("HoursBeforeICU", "Hours in hospital before ICU"),
            stays["hours_before_icu"].to_numpy(),
        ),
        (Column("EarlierStays", "Earlier ICU stays"), stays["earlier_stays"].to_numpy()),
    ]
    unrecorded: list[str] = []
    if cohort.source.history:
        columns += history
    else:
        unrecorded += [column.name for column, _ in history]
    if cohort.diagnoses is None:
        unrecorded += [column.name for column in _CHAPTER_COLUMNS]
    else:
        counts = _earlier_diagnoses(cohort.diagnoses, stays.height)
        columns += zip(_CHAPTER_COLUMNS, counts.T, strict=True)
    values, names = stack(columns)
    return names, values, unrecorded


def _earlier_diagnoses(diagnoses: pl.DataFrame, stays: int) -> Floats:
    """How many distinct codes of each ICD chapter the patient's earlier admissions hold."""
    coded = (
        diagnoses.filter(~pl.col("current"))
        .unique()
        .select("stay", chapter=chapter_of(pl.col("code"), pl.col("icd_version")))
    )
    counts = np.zeros((stays, len(CHAPTERS)))
    np.add.at(counts, tuple(column.to_numpy() for column in coded.drop_nulls()), 1)
    return counts
