import tarfile

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import cohorts, simulate_batches, simulate_cohort, simulate_registry
from icurisk.spec import Spec
from icurisk.validation.statistics.calibration import calibration_line, logit_of
from icurisk.validation.statistics.metrics import auroc


@pytest.fixture(scope="module")
def challenge():
    return simulate_cohort(2000, seed=3)


@pytest.fixture(scope="module")
def hospital():
    return simulate_cohort(1500, seed=3, layout="mimic-iii")


def usage(cohort):
    return cohort.events.group_by(pl.col("variable").cast(pl.String)).agg(
        share=pl.col("stay").n_unique() / cohort.stays.height,
        rows=pl.len() / cohort.stays.height,
        median=pl.col("value").median(),
    )


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_outcomes_follow_the_true_risk():
    table, risk = simulate_registry(30_000)
    died = table["died"].to_numpy()
    assert 0.13 < died.mean() < 0.16
    assert 0.86 < auroc(died, risk) < 0.9
    assert calibration_line(died, logit_of(risk)) == pytest.approx((0, 1), abs=0.06)


def test_severity_shows_in_levels_and_in_trends(challenge):
    cohort, risk = challenge
    coma = cohort.events.filter(pl.col("variable") == "GCS").group_by("stay")
    seen = coma.agg(level=pl.col("value").mean(), trend=pl.corr("hours", "value")).drop_nans()
    logits = logit_of(risk)[seen["stay"]]
    assert np.corrcoef(seen["level"], logits)[0, 1] < -0.4
    assert np.corrcoef(seen["trend"], logits)[0, 1] < -0.1


def test_sampling_is_like_the_real_challenge(challenge, set_a):
    both = usage(set_a).join(usage(challenge.cohort), on="variable", how="left")
    assert both.height == 38
    assert (both["share"] - both["share_right"]).abs().max() < 0.06
    assert (both["rows_right"] / both["rows"]).is_between(0.7, 1.3).all()
    common = both.filter(pl.col("share") > 0.1)
    assert (common["median_right"] / common["median"]).is_between(0.75, 1.3).all()


def test_a_hospital_has_consistent_histories(hospital):
    stays, events = hospital.cohort.stays, hospital.cohort.events
    assert stays["patient_id"].n_unique() < stays["admission_id"].n_unique() < stays.height
    assert stays["site"].n_unique() == 6
    assert (stays["death_hours"] < 24).any()
    left = pl.col("admitted_at") + pl.duration(minutes=(pl.col("hours_observed") * 60).round())
    home = pl.col("admitted_at") + pl.duration(minutes=(pl.col("hospital_days") * 1440).round())
    last_admission = pl.col("admission_id") == pl.col("admission_id").last().over("patient_id")
    checks = stays.select(
        in_order=(pl.col("admitted_at") > left.shift()).over("patient_id"),
        one_end=home.n_unique().over("admission_id") == 1,
        one_outcome=pl.col("died").n_unique().over("admission_id") == 1,
        no_return=~pl.col("died") | last_admission,
        alive_in_icu=pl.col("death_hours") >= pl.col("hours_observed"),
    )
    assert all(column.all() for column in checks)
    assert (events["hours"] <= stays["hours_observed"].gather(events["stay"]) + 1e-9).all()
    assert (events["hours"] < 0).any()
    assert set(hospital.cohort.diagnoses["current"]) == {True, False}


def test_batches_share_no_id(monkeypatch):
    monkeypatch.setattr(cohorts, "BATCH_STAYS", 40)
    parts = [cohort.stays for cohort, _ in simulate_batches(100, 0, "export")]
    assert [part.height for part in parts] == [40, 40, 20]
    for name in ("stay_id", "patient_id", "admission_id"):
        assert sum(part[name].n_unique() for part in parts) == pl.concat(parts)[name].n_unique()


@pytest.mark.parametrize("archive", [False, True])
def test_a_written_set_reads_back_as_the_cohort(tmp_path, archive):
    truth = icurisk.simulate(stays=60, out=tmp_path, seed=5, archive=archive).table
    read = read_cohort(tmp_path / ("set-a.tar.gz" if archive else "set-a"), Spec())
    cohort, risk = simulate_cohort(60, seed=5)
    assert read.simulated
    described = ["stay_id", "age", "sex", "icu_type", "died"]
    assert read.stays[described].equals(cohort.stays[described])
    assert pl.read_csv(tmp_path / "true-risks.csv")["true_risk"].to_numpy() == pytest.approx(risk)
    assert truth["true_risk"].to_numpy() == pytest.approx(risk)

    def rows(events):
        return set(events.select("stay", pl.col("hours").round(6), "variable", "value").rows())

    assert rows(cohort.events) <= rows(read.events)
    assert {row[2] for row in rows(read.events) - rows(cohort.events)} <= {"HR", "Weight"}


def test_sets_have_distinct_ids_and_every_quirk_of_the_real_files(tmp_path):
    truth = icurisk.simulate(stays=300, out=tmp_path, sets="a,c", archive=True).table
    assert truth["stay_id"].n_unique() == 600

    def records(letter):
        with tarfile.open(tmp_path / f"set-{letter}.tar.gz") as archive:
            return [archive.extractfile(member).read().decode() for member in archive]

    texts = records("c")
    quirks = [",,1.9", "1.422e+04", "NIDiasABP,-1", "Height,-1", "Weight,-1", "Temp,-17.8"]
    for quirk in [*quirks, "Temp,0\n", "SysABP,0\n", "K,22.9", "Weight,472", "pH,95", "Age,90"]:
        assert any(quirk in text for text in texts), quirk
    assert not any(",," in text for text in records("a"))
    assert any(",HR," in text.split("Weight")[0] for text in texts)
    assert any(text.count("00:00,Weight") > 1 for text in texts)
    events = read_cohort(tmp_path / "set-c.tar.gz", Spec()).events
    urine = events.filter(pl.col("variable") == "Urine")
    assert urine.select("stay", "hours").is_duplicated().any()
    assert events.filter(pl.col("variable") == "Height")["value"].min() < 2.1
    outcomes = pl.read_csv(tmp_path / "Outcomes-c.txt")
    assert all(-1 in outcomes[name] for name in ("SAPS-I", "SOFA", "Length_of_stay"))
    assert 0 in outcomes["Survival"]


@pytest.mark.parametrize("layout", ["physionet2012", "mimic-iii", "export", "table"])
def test_a_seed_gives_the_same_bytes_and_every_layout_is_read_as_simulated(tmp_path, layout):
    for name, seed in (("one", 1), ("two", 1), ("other", 2)):
        icurisk.simulate(stays=8, layout=layout, out=tmp_path / name, seed=seed)
    assert contents(tmp_path / "one") == contents(tmp_path / "two") != contents(tmp_path / "other")
    inside = {"physionet2012": "set-a", "table": "registry.csv"}.get(layout, "")
    cohort = read_cohort(tmp_path / "one" / inside, Spec())
    assert (cohort.simulated, cohort.stays.height) == (True, 8)


def test_the_published_saps2_equation_overshoots_on_the_registry():
    table, _ = simulate_registry(5000)
    scored = icurisk.score("saps2", table).table
    died, risk = table["died"].to_numpy(), scored["risk"].to_numpy()
    assert 0.5 < died.sum() / risk.sum() < 0.8
    assert 0.75 < auroc(died, risk) < 0.85


def test_only_its_own_untouched_output_is_replaced(tmp_path):
    out = tmp_path / "data"
    icurisk.simulate(stays=5, out=out, sets="a,b")
    icurisk.simulate(stays=3, out=out)
    assert len(contents(out)) == 3 + 3
    (out / "Outcomes-a.txt").write_text("real outcomes, copied in")
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "stays.csv").write_text("real")
    before = contents(tmp_path)
    for taken in (out, tmp_path / "real", tmp_path / "real" / "stays.csv"):
        with pytest.raises(UsageError, match="so it is kept"):
            icurisk.simulate(stays=3, out=taken)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failure_leaves_the_earlier_set_whole(tmp_path, monkeypatch, failure):
    icurisk.simulate(stays=3, out=tmp_path / "data")
    before = contents(tmp_path)

    def fail(*_):
        raise failure

    monkeypatch.setattr(pl.DataFrame, "write_csv", fail)
    with pytest.raises((KeyboardInterrupt, InputError)):
        icurisk.simulate(stays=4, out=tmp_path / "data")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stays": 0}, "from 1 to"),
        ({"stays": 10**9}, "from 1 to"),
        ({"layout": "mimic"}, "Did you mean 'mimic-iii'"),
        ({"sets": "a,z"}, "some of a, b and c"),
        ({"layout": "table", "archive": True}, "apply only to"),
        ({"seed": -1}, "seed"),
        ({"out": "."}, "working folder"),
    ],
)
def test_wrong_options(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        icurisk.simulate(**{"stays": 3, "out": "data"} | options)
    assert list(tmp_path.iterdir()) == []
