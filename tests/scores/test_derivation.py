"""A patient gets one score, whether the data is a table or events."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import icurisk
from icurisk.clinical.dictionary import dictionary
from icurisk.scores.catalogue import score_names
from icurisk.scores.points_table import points_table

STAYS = 60
RANGES = {
    "HR": (30, 190),
    "RespRate": (4, 55),
    "Temp": (29, 42),
    "Albumin": (1, 5),
    "PT": (10, 25),
    "HCT": (15, 65),
    "SysABP": (50, 220),
    "NISysABP": (50, 220),
    "MAP": (30, 170),
    "NIMAP": (30, 170),
    "PaO2": (40, 400),
    "PaCO2": (20, 90),
    "FiO2": (0.21, 1),
    "pH": (7, 7.8),
    "HCO3": (4, 55),
    "Urine": (0, 3000),
    "UrineIrrigant": (0, 500),
    "Urea": (1, 60),
    "Creatinine": (0.3, 6),
    "Bilirubin": (0.2, 14),
    "Glucose": (20, 900),
    "WBC": (0.5, 45),
    "Platelets": (5, 400),
    "K": (2, 8),
    "Na": (105, 185),
    "Dopamine": (0, 20),
    "Norepinephrine": (0, 0.2),
}
GIVEN_OTHERWISE = ("ChronicDisease", "DiagnosticWeight", "ElectiveSurgery")


@pytest.fixture(scope="module")
def both_forms():
    rng = np.random.default_rng(0)
    values = pl.DataFrame(
        {
            name: np.where(rng.random(STAYS) < 0.1, np.nan, rng.uniform(*ends, STAYS).round(2))
            for name, ends in RANGES.items()
        }
    ).fill_nan(None)
    for part, most in {"GCSEyes": 4, "GCSMotor": 6}.items():
        values = values.with_columns(pl.Series(part, rng.integers(1, most + 1, STAYS), pl.Float64))
    values = values.with_columns(GCSVerbal=rng.integers(2, 6, STAYS).astype(float))
    hours, before = rng.choice([8, 24, 70], STAYS), rng.integers(0, 400, STAYS)
    ventilated = rng.integers(0, 2, STAYS)
    shared = pl.DataFrame(
        {
            "stay_id": np.arange(STAYS),
            "age": rng.integers(18, 99, STAYS),
            "admission_type": rng.choice(list(dictionary()["AdmissionType"].levels), STAYS),
            "chronic disease": rng.choice(list(dictionary()["ChronicDisease"].levels), STAYS),
            "diagnostic weight": rng.uniform(-1, 1, STAYS),
        }
    )
    for name, variable in dictionary().items():
        if variable.held_in == "stays" and name not in GIVEN_OTHERWISE:
            choices = list(variable.levels) or [0, 0, 0, 1]
            shared = shared.with_columns(pl.Series(name, rng.choice(choices, STAYS)))
    units = {name: dictionary()[name].unit for name in (*values.columns, "MechVent")}
    table = shared.hstack(values.rename(lambda name: f"{name} ({units[name]})")).with_columns(
        urine_hours=hours, hours_before_icu=before, ventilated=ventilated
    )
    table = table.with_columns(
        urine_8h_ml=pl.col("Urine (mL)").sub(pl.col("UrineIrrigant (mL)").fill_null(0)).clip(0)
    )
    events = (
        values.with_columns(shared["stay_id"], MechVent=ventilated)
        .unpivot(index="stay_id")
        .with_columns(hours=1, unit=pl.col("variable").replace_strict(units))
    )
    admitted = np.full(STAYS, np.datetime64("2024-03-01T10:30", "us"))
    stays = shared.with_columns(
        admitted_at=admitted,
        discharged_at=admitted + hours.astype("m8[h]"),
        hospital_admitted=admitted - before.astype("m8[h]"),
    )
    return table, {"stays": stays, "events": events}


@pytest.mark.parametrize("name", score_names())
def test_a_table_and_events_give_the_same_score(name, both_forms):
    table, export = both_forms
    expected = icurisk.score(name, table, id="stay_id")
    assert expected["flow"]["partial"] == []
    assert expected.table["score"].n_unique() > 5
    found = icurisk.score(name, export).table
    # Only events show how long a stay lasted.
    lasted = table["urine_hours"] >= points_table(name).shortest_stay
    assert lasted.sum() > STAYS / 2
    assert_frame_equal(found.filter(lasted), expected.table.filter(lasted), check_exact=True)
