"""Simulated cohorts, as a reader of each layout would give them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.sources.cohort import DIAGNOSES, Cohort, conform, make_stays
from icurisk.sources.simulation.patients import CHRONIC_DISEASES, challenge_stays, hospital_stays
from icurisk.sources.simulation.physiology import Physiology, draw_events
from icurisk.sources.source import SOURCES

BATCH_STAYS = 5000

_LAST_EVENT_HOUR = 96
# Far from the ids of the real challenge and of MIMIC-III.
_FIRST_STAY, _FIRST_PATIENT, _FIRST_ADMISSION = 10_000_001, 40_000_001, 70_000_001
# ICD-9 codes with their prevalence, and how many times likelier they are in an admission that
# ends in death: coded at discharge, they leak the outcome as real ones do.
_DIAGNOSES = {
    "4019": (0.4, 1),
    "25000": (0.2, 1),
    "4280": (0.25, 1.3),
    "5849": (0.15, 2),
    "51881": (0.12, 3),
    "0389": (0.07, 3),
    "2859": (0.12, 1),
    "53081": (0.12, 1),
    "311": (0.07, 1),
    "V667": (0.004, 50),
}


class Simulation(NamedTuple):
    cohort: Cohort
    risk: Floats
    """For each stay, the probability with which its outcome was drawn."""


def simulate_cohort(
    stays: int, seed: int = 0, layout: str = "physionet2012", first: int = 0
) -> Simulation:
    """Simulate stays. `first` offsets their ids, and gives other stays from the same seed."""
    rng = np.random.default_rng([seed, first])
    challenge = layout == "physionet2012"
    drawn = challenge_stays(stays, rng) if challenge else hospital_stays(stays, rng)
    ids = {"stay_id": pl.int_range(stays) + _FIRST_STAY + first}
    if not challenge:
        ids["patient_id"] = pl.col("patient") + _FIRST_PATIENT + first
        ids["admission_id"] = pl.col("admission") + _FIRST_ADMISSION + first
    table = make_stays(drawn.with_columns(**ids))
    events = draw_events(
        Physiology(drawn["severity"].to_numpy(), drawn["trend"].to_numpy(), rng),
        male=(table["sex"] == "male").fill_null(False).to_numpy(),
        until=table["hours_observed"].clip(upper_bound=_LAST_EVENT_HOUR).to_numpy(),
        # Labs from before a second ICU stay could fall inside the first.
        before=np.zeros(stays) if challenge else drawn["before"].to_numpy() / 60,
    )
    cohort = Cohort(
        name="simulated stays",
        source=SOURCES[layout],
        stays=table,
        event_store=events,
        diagnoses=None if challenge else _diagnoses(drawn, rng),
        simulated=True,
    )
    return Simulation(cohort, drawn["risk"].to_numpy())


def simulate_batches(
    stays: int, seed: int = 0, layout: str = "physionet2012", first: int = 0
) -> Iterator[Simulation]:
    """Any number of stays in bounded memory. No patient or id occurs in two batches."""
    for done in range(0, stays, BATCH_STAYS):
        yield simulate_cohort(min(BATCH_STAYS, stays - done), seed, layout, first + done)


def _diagnoses(stays: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    admissions = stays.unique("admission", maintain_order=True)
    share, if_died = np.array(list(_DIAGNOSES.values())).T
    chance = share * np.where(admissions["died"].to_numpy()[:, None], if_died, 1)
    row, code = np.nonzero(rng.random(chance.shape) < chance)
    acute = admissions.select("patient", "admission")[row]
    codes = {disease: code for disease, (code, _, _) in CHRONIC_DISEASES.items()}
    chronic = admissions.select(
        "patient", "admission", code=pl.col("chronic_disease").replace_strict(codes, default=None)
    )
    coded = pl.concat(
        [acute.with_columns(code=pl.Series(list(_DIAGNOSES)).gather(code)), chronic.drop_nulls()]
    )
    known = (
        stays.select("patient", own="admission")
        .with_row_index("stay")
        .join(coded, on="patient", maintain_order="left_right")
        .filter(pl.col("admission") <= pl.col("own"))
        .with_columns(icd_version=9, current=pl.col("admission") == pl.col("own"))
    )
    return conform(known, DIAGNOSES).unique(maintain_order=True)
