"""The MIMIC-IV demo in four formats. docs/data/standards.md says why they differ."""

import polars as pl
import pytest

from benchmarks.standards import STAY, cohorts, compared


@pytest.fixture(scope="module")
def formats(real_data, tmp_path_factory):
    return cohorts(real_data, tmp_path_factory.mktemp("formats"))


@pytest.mark.parametrize(
    ("name", "starts", "lengths"), [("MEDS", 140, 140), ("CLIF", 138, 137), ("OMOP", 138, 137)]
)
def test_stays_and_deaths(formats, name, starts, lengths):
    stays = formats[name].stays
    assert (stays.height, stays.filter("died")["admission_id"].n_unique()) == (140, 15)
    pairs = stays.join(formats["MIMIC-IV"].stays, on=STAY, suffix="_mimic")
    assert pairs.height == starts
    assert pairs.filter(hours_observed=pl.col("hours_observed_mimic")).height == lengths
    for field in ("died", "age", "sex"):
        assert pairs[field].to_list() == pairs[f"{field}_mimic"].to_list()


def test_the_known_causes_account_for_the_differences_in_risk(formats, hourly_model):
    rows = list(compared(hourly_model, formats))
    first = {row["Format"]: row for row in reversed(rows)}
    last = {row["Format"]: row for row in rows}
    assert first["MEDS"]["Mean difference"] < 0.01
    assert first["OMOP"]["Mean difference"] < 0.02
    assert last["MEDS"]["Largest"] < 1e-6
    assert max(row["Mean difference"] for row in last.values()) < 0.01
    assert min(row["With both risks"] for row in rows) == 73
