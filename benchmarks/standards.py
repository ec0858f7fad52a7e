"""The 100 patients of the MIMIC-IV demo as MIMIC, MEDS, CLIF and OMOP: their stays and risks.

A format's risks are compared with MIMIC's as they are, and again after taking from MIMIC the
variables that the format lacks. What then remains comes from the conversion or the reader.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl

import icurisk
from benchmarks.omop_measurements import completed_omop
from icurisk.sources.reading import read_cohort
from icurisk.spec import ReadingOptions

HOURS = 48
# CLIF moves every time by five hours, so a stay is known by how long before discharge it began.
STAY = ["patient_id", "hospital_days"]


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


def paired_risks(model, cohort, mimic):
    """A row a stay, with its `risk` and its `risk_mimic`."""

    def risks(each):
        table = icurisk.predict(model, each).table.select(pl.col("stay_id").cast(str), "risk")
        return each.stays.join(table, on="stay_id")

    return risks(cohort).join(risks(mimic), on=STAY, suffix="_mimic")


def narrowed(mimic, cohort):
    """MIMIC without the variables that the cohort lacks."""
    held = cohort.events["variable"].unique().cast(pl.String).to_list()
    held += [f"NI{name}" for name in held]  # CLIF has cuff pressures under the line's names.
    return mimic.with_events(mimic.events.filter(pl.col("variable").is_in(held)))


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
    for name, cohort in found.items():
        pairs = paired_risks(model, cohort, mimic)
        alike = paired_risks(model, cohort, narrowed(mimic, cohort))
        yield {
            "Format": name,
            "Stays": cohort.stays.height,
            "Deaths": cohort.stays.filter("died")["admission_id"].n_unique(),
            "Same start": pairs.height,
            "Same length": pairs.filter(hours_observed=pl.col("hours_observed_mimic")).height,
            "With both risks": pairs.select(gap.count()).item(),
            "Correlation": pairs.select(pl.corr("risk", "risk_mimic")).item(),
            "Mean difference": pairs.select(gap.mean()).item(),
            "Largest": pairs.select(gap.max()).item(),
            "Mean, same variables": alike.select(gap.mean()).item(),
            "Largest, same variables": alike.select(gap.max()).item(),
        }
