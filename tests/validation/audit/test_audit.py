import json
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.sources.simulation import simulate_cohort, simulate_registry
from icurisk.validation.audit.stay_order import LATER_STAY

COLUMNS = {"risk": "risk", "outcome": "died"}
PREDICTORS = "Age,GCS,BUN_mg_dl,Urine_ml,HCO3"


@pytest.fixture(scope="module")
def registry():
    table, risk = simulate_registry(6000, seed=1)
    return table.with_columns(risk=risk)


@pytest.fixture(scope="module")
def hospital():
    return simulate_cohort(500, seed=2, layout="export").cohort


def test_the_eicu_demo(real_data):
    def table(name):
        return pl.read_csv(real_data / "eicu-demo" / f"{name}.csv.gz", infer_schema_length=None)

    rows = table("apachePatientResult").filter(
        pl.col("apacheversion") == "IVa", pl.col("predictedhospitalmortality") >= 0
    )
    result = icurisk.audit(
        rows.join(table("patient"), on="patientunitstayid"),
        risk="predictedhospitalmortality",
        outcome="actualhospitalmortality",
        site="hospitalid",
    )
    overall = result["overall"]
    assert (overall["admissions"], overall["deaths"]) == (1683, 139)
    assert overall["smr"]["estimate"] == pytest.approx(0.7932, abs=5e-5)
    assert overall["auroc"] == pytest.approx(0.8620, abs=5e-5)
    assert result.table["verdict"].to_list() == ["too small"] * 174
    assert "0.00 to 4.88; shrunken to allow for chance, they run from 0.70 to 0.88" in repr(result)


def test_published_saps2_overshoots_everywhere_yet_only_the_bad_site_is_flagged(registry):
    model = icurisk.train(registry, model="saps2", outcome="died").model
    result = icurisk.audit(registry, model=model, site="site", date="date")
    assert result["overall"]["smr"]["high"] < 0.85
    assert result.table.filter(pl.col("verdict").str.contains("99.8"))["site"].to_list() == [
        "Hospital 03"
    ]
    worst = result["time"]["site_cusums"][0]
    assert (worst["site"], bool(worst["alarm"])) == ("Hospital 03", True)
    assert result["cross_fitted"] == 0
    against_model = icurisk.audit(registry, model=model, site="site", against="model")
    assert (against_model.table["verdict"] == "below 99.8").sum() > 4


def test_sites_and_periods_add_up_and_rows_may_come_in_any_order(registry):
    options = COLUMNS | {"site": "site", "date": "date", "period": "quarter"}
    result = icurisk.audit(registry, **options)
    quarter = pl.format("{} Q{}", pl.col("date").dt.year(), pl.col("date").dt.quarter())
    plain = registry.group_by("site", period=quarter).agg(pl.col("died", "risk").sum())
    plain = plain.sort("site", "period")
    cells = pl.DataFrame(result["time"]["site_periods"])
    assert cells["site", "period", "deaths"].rows() == plain["site", "period", "died"].rows()
    assert cells["expected"].to_numpy() == pytest.approx(plain["risk"].to_numpy())
    assert len(result["time"]["periods"]) == 12
    shuffled = icurisk.audit(registry.sort("died", "Age"), **options)
    assert shuffled.summary == result.summary
    assert shuffled["time"]["cusum"]["peak"] == pytest.approx(result["time"]["cusum"]["peak"])


def test_the_opening_sentences_hide_no_excess_of_deaths(registry):
    halved = registry.with_columns(pl.col("risk") / 2)
    overall, *_, time = icurisk.audit(halved, **COLUMNS, site="site", date="date").summary
    assert "more deaths than the risks predict" in overall
    assert time.startswith("Against the sites' common level")
    slight = icurisk.audit(registry.head(200).with_columns(risk=0.01), **COLUMNS)
    assert slight["overall"]["too_small"]
    assert "more deaths than the risks predict" in slight.summary[0]


def test_a_lower_false_alarm_rate_raises_the_limit(registry):
    usual, strict = (
        icurisk.audit(registry, **COLUMNS, date="date", false_alarms=rate)["time"]["cusum"]["limit"]
        for rate in (0.05, 0.005)
    )
    assert strict - usual == pytest.approx(np.log(10), abs=0.1)


def stays(**columns):
    return pl.DataFrame(
        {
            "admission": ["a", "a", "b", "b", "c", "d"],
            "date": [date(2024, 1, day) for day in (9, 2, 3, 8, 4, 5)],
            "risk": [0.9, 0.3, None, 0.8, 0.1, 0.2],
            "died": [1, 1, 1, 1, 0, 0],
        }
        | columns
    )


def test_an_admission_counts_once_by_its_first_stay():
    result = icurisk.audit(stays(), **COLUMNS, admission="admission", date="date")
    overall = result["overall"]
    assert (overall["admissions"], overall["deaths"]) == (3, 1)
    assert overall["expected"] == pytest.approx(0.3 + 0.1 + 0.2)
    assert result["flow"]["excluded"] == {LATER_STAY: 2, "no risk in 'risk'": 1}


def test_admission_numbers_may_restart_for_each_patient():
    table = stays(admission=[1, 1, 1, 2, 1, 2], patient=list("ppqqrr"), died=[1, 1, 0, 1, 0, 0])
    found = icurisk.audit(table, **COLUMNS, admission="admission", patient="patient", date="date")
    assert found["overall"]["admissions"] == 4
    with pytest.raises(InputError, match="differ in outcome"):
        icurisk.audit(table.drop("patient"), **COLUMNS, admission="admission")


def test_deaths_counted_twice_are_noticed():
    assert "1 patients are counted as dying more than once" in repr(
        icurisk.audit(stays(), **COLUMNS, patient="admission")
    )


def test_sites_are_in_natural_order_and_missing_dates_are_counted(tmp_path):
    table = stays(site=["Unit 10", "Unit 9", "x", "y", "unit 9", "Unit 10"])
    table = table.with_columns(pl.col("date").shift())
    result = icurisk.audit(table, **COLUMNS, site="site", date="date", out=tmp_path)
    assert result.table["site"].to_list() == ["Unit 9", "Unit 10", "y", "x"]
    assert result.table["admissions"].to_list() == [2, 2, 1, 0]
    assert result["time"]["undated"] == 1


def test_early_deaths_count_and_readmissions_do_not(hospital):
    model = icurisk.train(hospital, model="logistic", set="saps2").model
    result = icurisk.audit(hospital, model=model)
    adults = hospital.stays.unique("admission_id", keep="first").filter(pl.col("age") >= 18)
    assert (adults["death_hours"] < 24).any()
    assert result["overall"]["admissions"] == adults.height < hospital.stays.height
    assert result["overall"]["deaths"] == adults["died"].sum()
    assert result.page.simulated
    with pytest.raises(UsageError, match=r"sees 48 hours .* --set saps2 .* without hours="):
        icurisk.audit(hospital, model=replace(model, hours=48.0))


def test_a_model_of_the_whole_window_is_refused_before_any_data_is_read(logistic_file):
    with pytest.raises(UsageError, match=r"leaves out deaths .*icurisk train DATA --set saps2"):
        icurisk.audit("absent", model=logistic_file)


def test_the_challenge_is_no_audit(simulated_sets):
    model = icurisk.train(simulated_sets / "set-a.tar.gz", model="logistic", set="saps2").model
    data = simulated_sets / "set-b.tar.gz"
    result = icurisk.audit(data, model=model, site="admission_type")
    assert any("only stays of 48 hours" in notice for notice in result.notices)
    with pytest.raises(UsageError, match="no real dates"):
        icurisk.audit(data, model=model, date="date")
    with pytest.raises(UsageError, match="has no 'ward'"):
        icurisk.audit(data, model=model, site="ward")


def test_training_stays_get_risks_that_their_outcomes_had_no_part_in(registry):
    table = registry.head(700)
    model = icurisk.train(
        table, model="boosting", outcome="died", predictors=PREDICTORS, settings={"effort": 0.3}
    ).model
    result = icurisk.audit(table, model=model)
    apparent = icurisk.evaluate(table, model=model)["metrics"]["auroc"]["estimate"]
    assert result["cross_fitted"] == 700
    assert result["overall"]["auroc"] < apparent - 0.02
    assert "predictors (Age, GCS, BUN_mg_dl, Urine_ml, HCO3)" in result.notices[0]
    assert icurisk.audit(registry.tail(700), model=model)["cross_fitted"] == 0


def test_a_model_that_adjusts_for_the_site_is_refused(registry):
    options = {"model": "logistic", "outcome": "died", "predictors": "Age,GCS,site"}
    model = icurisk.train(registry.head(500), **options).model
    with pytest.raises(UsageError, match="as a predictor"):
        icurisk.audit(registry, model=model, site="Site")


def test_names_stay_text_and_no_id_is_written(registry, tmp_path):
    names = ["<script>alert(1)</script>", "=HYPERLINK(1)", "_$a$ & ü"]
    table = registry.head(900).with_columns(
        site=pl.Series(names * 300), who=pl.format("MRN{}", "stay_id")
    )
    options = {"site": "site", "date": "date", "id": "who", "patient": "who"}
    icurisk.audit(table, **COLUMNS, **options, out=tmp_path)
    files = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.*")}
    assert {"funnel.svg", "course-1.svg", "site-periods.csv", "study.toml"} <= set(files)
    assert not any("MRN" in text for text in files.values())
    assert not any("<script>" in files[name] for name in ("report.html", "funnel.svg"))
    assert "&lt;script&gt;" in files["report.html"]
    for name in ("sites.csv", "site-periods.csv", "cusum.csv"):
        assert "\n'=HYPERLINK(1)," in files[name]
    again = icurisk.audit(table, spec=tmp_path / "study.toml")
    assert again["overall"] == json.loads(files["results.json"])["overall"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "died"}, "either model="),
        (COLUMNS | {"model": "m.icurisk"}, "either model="),
        (COLUMNS | {"site": "stay_id"}, "not the stay or patient"),
        (COLUMNS | {"against": "peers"}, "needs several sites"),
        (COLUMNS | {"period": "week"}, "period"),
        (COLUMNS | {"false_alarms": 5}, "false_alarms"),
    ],
)
def test_wrong_options(registry, options, message):
    with pytest.raises(UsageError, match=message):
        icurisk.audit(registry.head(200), **options)


def odd_admissions(seed):
    """Few or lopsided rows, with certain, tiny, constant or useless risks."""
    rng = np.random.default_rng(seed)
    count = rng.choice([2, 7, 60, 900])
    kinds = [rng.random(count), rng.random(count).round(), np.full(count, 0.3), np.ones(count)]
    risk = rng.choice([*kinds, rng.random(count) ** 40])
    risk[0] = max(risk[0], 1e-6)
    died = rng.random(count) < rng.choice([risk, risk**0.3, np.full(count, 0.02)])
    died[:2] = True, False
    days = rng.integers(rng.choice([1, 40, 40_000]), size=count).astype("datetime64[D]")
    site = rng.geometric(rng.choice([1, 0.9, 0.3]), count)
    los = rng.choice([rng.lognormal(0.5, 1, count), np.ones(count), np.zeros(count), -risk])
    return pl.DataFrame({"risk": risk, "died": died, "site": site, "date": days, "los": los})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_odd_data_gives_sound_intervals(seed):
    result = icurisk.audit(odd_admissions(seed), **COLUMNS, site="site", date="date", los="los")
    for row in (result["overall"], *result["sites"], *result["time"]["periods"]):
        for ratio in (row[key] for key in ("smr", "shrunk_smr", "sru") if key in row):
            if ratio["estimate"] is not None:
                assert 0 <= ratio["low"] <= ratio["estimate"] <= ratio["high"] < np.inf
