"""A verdict must not mislead: sites that differ, missing data, stays in any order, coarse dates."""

import math

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.sources.simulation import simulate_registry
from icurisk.validation.audit.stay_order import UNORDERED

COLUMNS = {"risk": "risk", "outcome": "died", "site": "site"}


@pytest.fixture(scope="module")
def registry():
    table, risk = simulate_registry(6000, seed=1)
    # The true risks hold the doubled odds of Hospital 03, which a fair model does not expect.
    doubled = (table["site"] == "Hospital 03").to_numpy()
    return table.with_columns(risk=np.where(doubled, risk / (2 - risk), risk))


def by_site(result, key="verdict"):
    return {site["site"]: site[key] for site in result["sites"]}


def test_sites_beyond_chance_are_named_with_nine_sites_or_ten():
    deaths = dict(zip("ABCDEFGHIJ", [45, 70, 80, 90, 100, 100, 110, 150, 190, 200], strict=True))
    ten = pl.concat(
        pl.DataFrame({"site": name, "risk": 0.1, "died": np.arange(1000) < count})
        for name, count in deaths.items()
    )
    results = [icurisk.audit(t, **COLUMNS) for t in (ten, ten.filter(pl.col("site") != "E"))]
    for result in results:
        assert "differ more than chance explains" in result.summary[1]
        assert "from 0.45 (A) to 2.00 (J)" in result.summary[1]
        assert "3 above the 99.8 % limit (H, I, J)" in result.summary[2]
        assert by_site(result)["A"] == "below 99.8"
        assert not any("99.8" in verdict for verdict in by_site(result, "verdict_widened").values())
    with_ten, with_nine = (result["funnel"]["overdispersion"]["tau"] for result in results)
    assert with_nine == pytest.approx(with_ten, rel=0.15)


@pytest.mark.parametrize("emptied", ["risk", "died"])
def test_deaths_that_are_left_out_cannot_clear_a_site(registry, emptied):
    assert by_site(icurisk.audit(registry, **COLUMNS))["Hospital 03"] == "above 99.8"
    dead_there = (pl.col("site") == "Hospital 03") & (pl.col("died") == 1)
    hidden = dead_there & (dead_there.cum_sum() <= 64)
    table = registry.with_columns(pl.when(~hidden).then(emptied).alias(emptied))
    result = icurisk.audit(table, **COLUMNS)
    withheld = [site for site, verdict in by_site(result).items() if verdict == "no verdict"]
    assert withheld == ["Hospital 03"]
    (group,) = result["left_out"]
    assert (group["site"], group["admissions"]) == ("Hospital 03", 64)
    assert group["deaths" if emptied == "risk" else "outcome_unknown"] == 64
    assert "No verdict for Hospital 03: 64 of its admissions are left out" in repr(result)


def test_a_few_gaps_everywhere_change_no_verdict(registry):
    gaps = registry.with_columns(risk=pl.when(pl.int_range(pl.len()) % 50 > 0).then("risk"))
    assert by_site(icurisk.audit(gaps, **COLUMNS)) == by_site(icurisk.audit(registry, **COLUMNS))


def test_a_site_without_gcs_gets_no_verdict_and_does_not_move_the_others(registry):
    model = icurisk.train(registry, model="saps2", outcome="died").model
    there = pl.col("site") == "Hospital 01"
    result = icurisk.audit(
        registry.with_columns(GCS=pl.when(~there).then("GCS")), model=model, site="site"
    )
    others = icurisk.audit(registry.filter(~there), model=model, site="site")
    *judged, unfit = result["sites"]
    assert judged == others["sites"]
    assert by_site(result)["Hospital 03"] == "above 99.8"
    assert (unfit["site"], unfit["verdict"]) == ("Hospital 01", "no verdict")
    assert math.isnan(unfit["smr"]["estimate"])
    assert "No verdict for Hospital 01: gcs is missing" in repr(result)


def test_an_outcome_that_is_turned_round_is_a_stop(registry):
    model = icurisk.train(registry.head(500), model="saps2", outcome="died").model
    turned = registry.tail(500).with_columns(died=1 - pl.col("died"))
    for risks in (COLUMNS, {"model": model}):
        with pytest.raises(InputError, match="turned round"):
            icurisk.audit(turned, **risks)


def with_second_stays(registry, count):
    first = registry.head(900).select("site", "date", "risk", "died", case="stay_id", visit=1)
    second = first.head(count).with_columns(risk=0.9, visit=2)
    return first, pl.concat([second, first])


def test_the_order_of_rows_never_chooses_the_first_stay(registry):
    first, table = with_second_stays(registry, 60)
    for dates in ({}, {"date": "date"}):
        with pytest.raises(UsageError, match=r"which came first \(60 such.*order="):
            icurisk.audit(table, **COLUMNS, admission="case", **dates)
    for rows in (table, table.reverse()):
        overall = icurisk.audit(rows, **COLUMNS, admission="case", order="visit")["overall"]
        assert overall["expected"] == pytest.approx(first["risk"].sum())


def test_a_few_stays_of_one_day_are_left_out_and_counted(registry):
    first, table = with_second_stays(registry, 3)
    result = icurisk.audit(table, **COLUMNS, admission="case", date="date")
    assert result["flow"]["excluded"][UNORDERED] == 3
    assert result["overall"]["expected"] == pytest.approx(first["risk"][3:].sum())


def test_years_give_no_months_and_no_cusum(registry):
    years = registry.with_columns(pl.col("date").dt.year())
    result = icurisk.audit(years, **COLUMNS, date="date")
    labels = [period["period"] for period in result["time"]["periods"]]
    assert labels == years["date"].unique().sort().cast(pl.String).to_list()
    assert (result["time"]["cusum"], result["time"]["site_cusums"]) == (None, [])
    assert "The dates give only the year" in repr(result)


def test_a_site_that_stops_reporting_is_named(registry):
    late = (pl.col("site") == "Hospital 03") & (pl.col("date") > pl.col("date").median())
    result = icurisk.audit(registry.filter(~late), **COLUMNS, date="date")
    assert "no admissions in some periods (Hospital 03)" in repr(result)
