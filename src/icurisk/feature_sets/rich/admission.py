"""What is known when a stay begins: the patient, the unit, and diagnoses of earlier admissions."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.cleaning import plausible_bounds
from icurisk.feature_sets.columns import Column, category, stack
from icurisk.sources.cohort import Cohort

# The challenge and MIMIC give no age above this, so every source is read alike.
_OLDEST = 90


def admission_columns(cohort: Cohort) -> tuple[tuple[Column, ...], Floats]:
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
    if cohort.layout != "physionet2012":
        columns += [
            category("AdmissionType", stays["admission_type"]),
            (
                Column("HoursBeforeICU", "Hours in hospital before ICU"),
                stays["hours_before_icu"].to_numpy(),
            ),
            (Column("EarlierStays", "Earlier ICU stays"), stays["earlier_stays"].to_numpy()),
        ]
    if cohort.diagnoses is not None:
        columns += _earlier_diagnoses(cohort.diagnoses, stays.height)
    values, names = stack(columns)
    return names, values


def _earlier_diagnoses(diagnoses: pl.DataFrame, stays: int) -> list[tuple[Column, Floats]]:
    """How many distinct codes of each ICD chapter the patient's earlier admissions hold."""
    from icurisk.clinical.icd import CHAPTERS, chapter_of

    coded = (
        diagnoses.filter(~pl.col("current"))
        .unique()
        .select("stay", chapter=chapter_of(pl.col("code"), pl.col("icd_version")))
    )
    counts = np.zeros((stays, len(CHAPTERS)))
    np.add.at(counts, tuple(column.to_numpy() for column in coded.drop_nulls()), 1)
    return [
        (Column(f"Earlier.{chapter}", "Earlier diagnoses"), counts[:, index])
        for index, chapter in enumerate(CHAPTERS)
    ]
