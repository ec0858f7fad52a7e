"""Results by subgroup."""

import numpy as np
import polars as pl
import pytest
from registries import registry
from sklearn.metrics import roc_auc_score

import icurisk
from icurisk.errors import InputError

pytestmark = pytest.mark.usefixtures("figures_not_saved")


def groups(table, factor, **options):
    found = icurisk.evaluate(table, risk="risk", outcome="died", **options)["subgroups"]
    return {group["group"]: group for group in found if group["factor"] == factor}


def test_sex_and_age_bands_come_unasked_and_hold_every_stay():
    table = registry(2000)
    women = table.filter(sex="female")
    found = groups(table, "Sex")["female"]
    assert (found["stays"], found["deaths"]) == (women.height, women["died"].sum())
    assert found["auroc"]["estimate"] == pytest.approx(roc_auc_score(women["died"], women["risk"]))
    bands = groups(table, "Age")
    assert list(bands) == ["under 45", "45 to under 65", "65 to under 80", "80 or over"]
    assert bands["65 to under 80"]["stays"] == table["age"].is_between(65, 79).sum()
    assert sum(band["stays"] for band in bands.values()) == 2000


def test_a_small_group_keeps_its_counts_and_gets_no_metric(tmp_path):
    row = pl.int_range(900)
    table = registry().with_columns(
        ward=pl.when(row < 3).then(pl.lit("annex")).when(row >= 10).then("ward")
    )
    found = groups(table, "ward", subgroups="ward", out=tmp_path)
    assert [(name, group["too_small"]) for name, group in found.items()] == [
        *(("annex", True), ("east", False), ("west", False), ("not recorded", True)),
    ]
    assert (found["annex"]["stays"], found["annex"]["auroc"]) == (3, None)
    assert "too small to judge" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("deaths", [0, 5])
def test_far_fewer_deaths_than_expected_do_not_make_a_group_too_small_to_show_it(deaths):
    spared = pl.col("ward") == "east"
    late = pl.col("died").cum_sum().over("ward") > deaths
    table = registry().with_columns(died=pl.when(spared & late).then(0).otherwise("died"))
    result = icurisk.evaluate(
        table.drop("age", "sex"), risk="risk", outcome="died", subgroups="ward"
    )
    (east,) = (group for group in result["subgroups"] if group["group"] == "east")
    ratio = deaths / table.filter(spared)["risk"].sum()
    assert (east["auroc"], east["observed_expected"]["estimate"]) == (None, pytest.approx(ratio))
    (section,) = (section for section in result.page.sections if section.title == "Subgroups")
    fewer = section.blocks[0].text.partition("Fewer died")[2]
    assert "east (ward)" in fewer


def test_a_measurement_is_cut_into_quarters_and_a_code_is_not():
    table = registry().with_columns(code=pl.int_range(900) % 3)
    quarters = groups(table, "noise", subgroups="noise")
    assert [group["stays"] for group in quarters.values()] == pytest.approx([225] * 4, abs=1)
    assert list(groups(table, "code", subgroups="code")) == ["0", "1", "2"]


def test_long_codes_keep_their_digits():
    table = registry().with_columns(code=pl.int_range(900) % 2 + 260100120)
    assert list(groups(table, "code", subgroups="code")) == ["260100120", "260100121"]


def test_an_age_that_is_empty_or_not_in_years_gets_no_bands_of_years():
    empty = registry().with_columns(age=pl.lit(None, pl.Float64))
    assert list(groups(empty, "Age", subgroups="age")) == ["not recorded"]
    assert len(groups(registry().with_columns(age="noise"), "Age", subgroups="age")) == 4


def test_one_site_is_a_group_only_on_request():
    table = registry().with_columns(hospital=pl.lit("A"))
    assert groups(table, "Site", site="hospital") == {}
    assert list(groups(table, "Site", site="hospital", subgroups="site")) == ["A"]


def test_past_250_groups_the_smallest_are_pooled():
    table = registry().with_columns(hospital=pl.format("H{}", pl.int_range(900) % 300))
    found = groups(table, "Site", site="hospital")
    assert (len(found), found["all others"]["stays"]) == (251, 150)


def test_identifiers_never_become_groups():
    assert groups(registry(300), "Site", site="person") == {}
    with pytest.raises(InputError, match="identifiers"):
        groups(registry(300), "person", subgroups="person")


def test_tiny_sites_and_an_error_in_all_stays_do_not_fill_the_subgroups():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.3, 1200)
    table = pl.DataFrame(
        {"risk": risk, "died": rng.random(1200) < 2 * risk, "unit": np.arange(1200) % 100}
    )
    table = table.with_columns(sex=pl.Series(["f", "m", "m"] * 400))
    page = icurisk.evaluate(table, risk="risk", outcome="died", site="unit").page
    text, _, groups, *_ = next(s for s in page.sections if s.title == "Subgroups").blocks
    assert text.text.endswith("No group large enough to judge differs clearly from that.")
    assert (len(groups.rows), groups.shown) == (102, 2)
