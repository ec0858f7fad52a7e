"""The 100 patients of the MIMIC-IV demo as MIMIC, MEDS, CLIF and OMOP: their stays and risks.

To show where a format's risks differ from MIMIC's, its variables are then replaced by MIMIC's, one
group after another.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl

import icurisk
from benchmarks.omop_measurements import completed_omop
from icurisk.clinical.dictionary import variables
from icurisk.sources.reading import read_cohort
from icurisk.spec import ReadingOptions

HOURS = 48
# CLIF moves every time by five hours, so a stay is known by how long before discharge it began.
STAY = ["patient_id", "hospital_days"]
LABS = [name for name, variable in variables().items() if variable.lab]
ADMISSION = ["icu_type", "admission_type", "hours_before_icu"]
CAUSES = {
    "MEDS": {"labs and admission": [*LABS, *ADMISSION]},
    "CLIF": {
        "urine": ["Urine", "UrineIrrigant"],
        "blood gases": ["PaO2", "PaCO2", "pH", "SaO2"],
        "other labs": LABS,
        "ventilation and admission": ["MechVent", "CPAP", "RespRate", "FiO2", *ADMISSION],
    },
    "OMOP": {
        "admission": ADMISSION,
        "weight, labs and urine": ["Weight", "Height", "Urine", "UrineIrrigant", *LABS],
    },
}


def cohorts(data, scratch):
    """By format. OMOP's patients get their MIMIC ids back."""
    folders = {
        "MIMIC-IV": data / "mimic-iv-demo",
        "MEDS": data / "mimic-iv-demo-meds",
        "CLIF": data / "mimic-iv-demo-clif",
        "OMOP": completed_omop(data, scratch / "omop"),
    }
    found = {name: read_cohort(path, ReadingOptions(), HOURS) for name, path in folders.items()}
    people = pl.read_csv(folders["OMOP"] / "person.csv.gz", infer_schema=False)
    own = pl.col("patient_id").replace_strict(people["person_id"], people["person_source_value"])
    return found | {"OMOP": replace(found["OMOP"], stays=found["OMOP"].stays.with_columns(own))}


def risks(model, cohort):
    table = icurisk.predict(model, cohort).table.select(pl.col("stay_id").cast(str), "risk")
    return cohort.stays.join(table, on="stay_id")


def repaired(cohort, mimic, names):
    """The cohort with MIMIC's values of these variables and fields in place of its own."""
    rows = [each.stays.with_row_index("stay").select("stay", *STAY) for each in (mimic, cohort)]
    same = rows[0].join(rows[1], on=STAY)
    own = pl.col("stay").replace_strict(same["stay"], same["stay_right"], default=None)
    swapped = pl.col("variable").is_in(names)
    taken = mimic.events.filter(swapped).with_columns(own).drop_nulls("stay")
    fields = [
        cohort.stays[name].clone().scatter(same["stay_right"], mimic.stays[name][same["stay"]])
        for name in set(names) & set(mimic.stays.columns)
    ]
    cohort = replace(cohort, stays=cohort.stays.with_columns(fields))
    return cohort.with_events(pl.concat([cohort.events.filter(~swapped), taken]))


def run(model=None):
    """`standards:FILE` uses that model, in place of the default one trained on set A."""
    data = Path(os.environ["ICURISK_DATA"])
    with tempfile.TemporaryDirectory() as scratch:
        found = cohorts(data, Path(scratch))
        if model is None:
            model = Path(scratch) / "model.icurisk"
            icurisk.train(data / "physionet2012" / "set-a.tar.gz", out=model)
        yield from compared(model, found)


def compared(model, found):
    mimic, gap = found["MIMIC-IV"], (pl.col("risk") - pl.col("risk_mimic")).abs()
    reference = risks(model, mimic)
    for name, causes in CAUSES.items():
        cohort, names = found[name], []
        for cause, more in {"": [], **causes}.items():
            names += more
            pairs = risks(model, repaired(cohort, mimic, names))
            pairs = pairs.join(reference, on=STAY, suffix="_mimic")
            yield {
                "Format": name,
                "With MIMIC's": cause,
                "Stays": cohort.stays.height,
                "Deaths": cohort.stays.filter("died")["admission_id"].n_unique(),
                "With both risks": pairs.select(gap.count()).item(),
                "Correlation": pairs.select(pl.corr("risk", "risk_mimic")).item(),
                "Mean difference": pairs.select(gap.mean()).item(),
                "Largest": pairs.select(gap.max()).item(),
            }
