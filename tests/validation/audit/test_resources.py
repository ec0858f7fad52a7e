from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import icurisk
from benchmarks.audit import resource_rates
from benchmarks.registry import admissions
from icurisk.errors import InputError
from icurisk.sources.simulation import simulate_cohort

COLUMNS = {"risk": "risk", "outcome": "died", "site": "unit", "los": "days"}


@pytest.fixture(scope="module")
def registry():
    return admissions(2000, 4).unique("admission", keep="first", maintain_order=True)


def sru(result):
    return [site["sru"]["estimate"] for site in result["sites"]]


@pytest.mark.parametrize("score", ["Saps3Points", None])
def test_orchestra_gives_the_figures_of_the_r_package_ems(real_data, score):
    result = icurisk.audit(
        real_data / "tables" / "orchestra.csv",
        outcome="HospitalDischargeName",
        risk="Saps3DeathProbabilityStandardEquation",
        risk_unit="percent",
        site="Unit",
        los="los",
        score=score,
    )
    own = [1.23614, 0.92172, 1.07351, 0.98767, 0.92532, 1.26616, 1.11158, 0.63685, 0.64, 1.43462]
    original = [1.16792, 0.85671, 1.04049, 0.9302, 0.88145, 1.23065, 1.04747, 0.63788, 0.65481]
    assert sru(result) == pytest.approx(own, abs=1e-5)
    if score:
        found = result.table["sru_original_estimate"].to_list()
        assert found == pytest.approx([*original, 1.47758], abs=1e-5)
    quadrants = [
        "least",
        "under",
        "least",
        "most",
        "most",
        "over",
        "least",
        "most",
        "most",
        "least",
    ]
    assert all(map(str.startswith, result.table["quadrant"], quadrants, strict=True))
    assert result["resources"]["unusable"] == {"negative": 6}
    assert "from 0.42 (D) to 1.35 (J)" in result.summary[1]
    assert "3 above the 99.8 % limit (A, B, J); 1 below the 99.8 % limit (D)" in result.summary[2]


def test_sru_by_hand():
    # Up to 24 points: 12 days for 3 survivors. Above: 30 days for 2, with the top stratum's 6.
    table = pl.DataFrame(
        {
            "unit": list("aaaabbbb"),
            "SAPS 3": [20, 24, 25, 99, 20, 20, 30, 30],
            "days": [2, 4, 10, 6, 3, 3, 5, 9],
            "died": [0, 0, 0, 1, 0, 1, 0, 1],
            "risk": 0.3,
        }
    )
    result = icurisk.audit(table, **COLUMNS, score="SAPS 3")
    assert sru(result) == pytest.approx([22 / (4 + 4 + 15), 20 / (4 + 15)])
    assert result["sites"][0]["sru_original"]["estimate"] == pytest.approx(22 / (2.3 + 2.3 + 3.2))
    assert result["sites"][0]["los"]["ratio"] == pytest.approx(22 / (3 + 3 + 7.5 + 7.5))


def test_absurd_lengths_are_counted_and_never_used(registry):
    odd = pl.concat([pl.Series([-1, 999, None], dtype=pl.Float64), registry["days"][3:]])
    result = icurisk.audit(registry.with_columns(days=odd), **COLUMNS)
    assert sru(result) == pytest.approx(sru(icurisk.audit(registry[3:], **COLUMNS)))
    assert result["resources"]["unusable"] == {"missing": 1, "negative": 1, "over 365 days": 1}


def test_hours_are_never_taken_for_days(registry):
    hours = registry.with_columns(pl.col("days") * 24).rename({"days": "los"})
    with pytest.raises(InputError, match="do not seem to be ICU days"):
        icurisk.audit(hours, **COLUMNS | {"los": "los"})
    stated = icurisk.audit(hours.rename({"los": "LOS (h)"}), **COLUMNS | {"los": "LOS (h)"})
    assert stated["resources"]["mean_days"] == pytest.approx(registry["days"].mean())
    there = pl.col("unit") == "ICU 001"
    mixed = registry.with_columns(pl.col("days") * pl.when(there).then(24).otherwise(1))
    first, none, *rest = sru(icurisk.audit(mixed, **COLUMNS))
    assert none is None
    assert [first, *rest] == pytest.approx(sru(icurisk.audit(registry.filter(~there), **COLUMNS)))


def test_sru_intervals_cover_and_the_funnel_of_lengths_keeps_its_rates():
    covered, inner, outer = resource_rates(100, 2000, np.random.default_rng(0))
    assert covered > 0.94
    assert 0.03 < inner < 0.065
    assert outer <= 0.005


def test_readmission_counts_from_discharge_and_for_the_unit_that_discharged():
    def stay(admission, unit, hours, died=0):
        admitted = datetime(2024, 1, 1, 8) + timedelta(hours=hours)
        return {"admission": admission, "unit": unit, "at": admitted, "days": 2.0, "died": died}

    stays = [
        *(stay(1, "a", 0), stay(1, "b", 48 + 48)),  # Back after exactly 48 hours.
        *(stay(2, "a", 0), stay(2, "a", 48 + 49)),
        *(stay(3, "a", 0), stay(3, "b", 48.5), stay(3, "b", 120)),  # A transfer, and then back.
        stay(4, "b", 0, died=1),
    ]
    table = pl.DataFrame(stays[::-1]).with_columns(risk=0.2)
    options = COLUMNS | {"admission": "admission", "date": "at"}
    rates = [site["readmission"] for site in icurisk.audit(table, **options)["sites"]]
    assert [(rate["readmissions"], rate["discharges"]) for rate in rates] == [(1, 3), (1, 3)]
    assert [rate["unplaced_deaths"] for rate in rates] == [0, 1]
    # The ICU outcome, in any coding, tells a death on the ward from one in the unit.
    more = pl.concat([table, table.filter(died=1).with_columns(pl.col("admission") + 1)])
    ended = more.with_columns(ICU_outcome=pl.when(admission=4).then(2).otherwise(1))
    found = icurisk.audit(ended, **options)["readmission"]
    assert (found["readmissions"], found["discharges"], found["unplaced_deaths"]) == (2, 7, 0)
    days_only = table.with_columns(pl.col("at").dt.date())
    assert icurisk.audit(days_only, **options)["readmission"] is None


def test_lengths_in_calendar_days_give_no_readmissions():
    table, options = admissions(4000, 4), COLUMNS | {"admission": "admission", "date": "admitted"}
    assert icurisk.audit(table, **options)["readmission"]["readmissions"] > 50
    rounded = icurisk.audit(table.with_columns(pl.col("days").ceil()), **options)
    assert rounded["readmission"] is None
    assert "Readmissions are not counted" in repr(rounded)


def test_a_source_with_times_of_discharge_needs_no_column():
    cohort = simulate_cohort(300, seed=2, layout="export").cohort
    result = icurisk.audit(cohort, model=icurisk.train(cohort, model="logistic", set="saps2").model)
    adults = cohort.stays.filter(pl.col("age") >= 18)
    first = adults.unique("admission_id", keep="first")
    assert result["resources"]["mean_days"] == pytest.approx(first["hours_observed"].mean() / 24)
    in_icu = (adults["death_hours"] <= adults["hours_observed"]).sum()
    assert result["readmission"]["discharges"] == adults.height - in_icu
