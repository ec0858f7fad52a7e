"""The leak guard, against wrong outcomes, late columns and patients with many rows."""

import numpy as np
import polars as pl
import pytest

from icurisk import InputError
from icurisk.clinical.recorded_late import recorded_late
from icurisk.models.recipes import get_recipe
from icurisk.models.training import training_data
from icurisk.sources.table import read_table
from icurisk.spec import load_spec


def guard(table, **options):
    spec = load_spec(**{"outcome": "died", "predictors": "x"} | options)
    training_data(read_table(table, spec), get_recipe("logistic"), spec)


@pytest.mark.parametrize("mistyped", [0, 0.01])
@pytest.mark.parametrize("otherwise", [None, 0])
def test_a_value_that_only_some_of_the_dead_have_stops(mistyped, otherwise):
    random = np.random.default_rng(0)
    died = random.random(4000) < 0.2
    has = pl.Series(died & (random.random(4000) < 0.5))
    x = pl.when(has).then(pl.Series(random.gamma(2, 5, 4000))).otherwise(otherwise)
    with pytest.raises(InputError, match=r"'x' .it almost reveals the outcome: where it is not"):
        guard(pl.select(x=x, died=pl.Series(died ^ (random.random(4000) < mistyped))))


def test_a_few_survivors_do_not_hide_a_level_of_deaths():
    x = ["Expired"] * 126 + ["Alive"] * 2400
    died = [1] * 121 + [0] * 5 + [1] * 90 + [0] * 2310
    with pytest.raises(InputError, match="'Expired', 121 of 126 died"):
        guard(pl.DataFrame({"x": x, "died": died}))


def test_groups_of_high_and_low_risk_pass():
    x = ["arrest"] * 400 + ["elective"] * 4000 + ["other"] * 6000
    died = [1] * 300 + [0] * 100 + [1] * 50 + [0] * 3950 + [1] * 1000 + [0] * 5000
    guard(pl.DataFrame({"x": x, "died": died}))


def test_patients_are_counted_and_not_their_rows():
    random = np.random.default_rng(0)
    age, died = random.integers(50, 70, 120), random.random(120) < 0.35
    died[age == 60] = False
    table = pl.concat([pl.DataFrame({"x": age, "died": died}).with_row_index("who")] * 60)
    guard(table, patient="who")
    with pytest.raises(InputError, match="where it is 60"):
        guard(table)


@pytest.mark.parametrize(
    "header",
    [
        "slos",
        "los",
        "ICU_LOS",
        "LengthOfStay",
        "icu_days",
        "d.time",
        "charges",
        "totcst",
        "totmcst",
        "avtisst",
        "sfdm2",
        "dnr",
        "dnrday",
        "unitdischargestatus",
        "HospitalDischargeDate",
        "UnitDestinationName",
        "vent_days",
        "cause_of_death",
        "comfort_care",
        "outtime",
    ],
)
def test_a_late_column_stops_until_it_is_confirmed(header):
    table = pl.DataFrame({header: [1, 2, 1, 2], "died": [0, 0, 1, 1]})
    with pytest.raises(InputError, match=f"its name suggests.*--confirm {header}"):
        guard(table, predictors=[header])
    guard(table, predictors=[header], confirm=[header])


@pytest.mark.parametrize(
    "header",
    [
        "hday",
        "pre_icu_los",
        "PreICULOS",
        "LengthHospitalStayPriorUnitAdmission",
        "hospital_days_before_icu",
        "Saps3DeathProbabilityStandardEquation",
        "predictedhospitalmortality",
        "surv2m",
        "dnr_on_admission",
        "glucose",
        "blood_loss",
        "alcohol_withdrawal",
        "dead_space",
        "IsMechanicalVentilation1h",
    ],
)
def test_what_is_known_at_admission_passes(header):
    assert recorded_late(header) is None


def test_real_tables_stop_on_their_late_columns_alone(real_data):
    path = real_data / "tables" / "support2.csv"
    every = [
        name for name in pl.read_csv(path, n_rows=0).columns if name not in ("sno", "hospdead")
    ]
    late = "death,slos,d.time,charges,totcst,totmcst,avtisst,dnr,dnrday,sfdm2"
    with pytest.raises(InputError, match=f"--confirm {late}.$"):
        guard(path, outcome="hospdead", predictors=every)
    path = next((real_data / "eicu-demo").glob("patient.*"))
    table = pl.read_csv(path, infer_schema=False).rename({"unitdischargestatus": "x"})
    with pytest.raises(InputError, match="'Expired', 121 of 126 died"):
        guard(table, outcome="hospitaldischargestatus", patient="", admission="")
