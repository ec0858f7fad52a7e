import hashlib
import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.models.storage.model_file import load_model
from icurisk.validation.recalibration import fit_update

pytestmark = pytest.mark.usefixtures("figures_not_saved")


def hospital(stays, seed, intercept=0.0, slope=1.0):
    rng = np.random.default_rng(seed)
    a, b = rng.standard_normal((2, stays))
    died = rng.random(stays) < expit(intercept + slope * (-2 + a + b))
    return pl.DataFrame({"a": a, "b": b, "died": died * 1})


HOME, AWAY = hospital(3000, 0), hospital(4000, 1, -1, 0.6)


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    path = tmp_path_factory.mktemp("parent") / "parent.icurisk"
    icurisk.train(HOME, model="logistic", outcome="died", predictors="a,b", out=path)
    return path


def risks(model, table):
    return icurisk.predict(model, table).table["risk"].to_numpy()


def with_deaths(count):
    return AWAY.filter(pl.col("died").cum_sum() <= count)


def test_the_update_is_that_of_statsmodels_and_gains(parent, tmp_path):
    import statsmodels.api as sm

    result = icurisk.recalibrate(parent, AWAY, out=tmp_path / "new", report=tmp_path / "report")
    design = sm.add_constant(logit(risks(parent, AWAY)))
    fit = sm.GLM(AWAY["died"].to_numpy(), design, sm.families.Binomial()).fit()
    assert risks(tmp_path / "new", AWAY) == pytest.approx(fit.predict(), abs=1e-7)
    assert result["change"]["brier"]["high"] < 0
    assert result.notices == []
    saved = json.loads((tmp_path / "report" / "results.json").read_text())
    assert saved["update"]["slope"] == pytest.approx(fit.params[1])


def test_the_gain_is_held_out(parent):
    result = icurisk.recalibrate(parent, hospital(800, 5), folds=10)
    own = icurisk.evaluate(hospital(800, 5), model=result.model)["metrics"]["log_loss"]
    assert result["after"]["metrics"]["log_loss"]["estimate"] > own["estimate"]
    assert any("shows no gain" in notice for notice in result.notices)


def test_the_new_file_records_its_parents_and_alerts_the_same_stays(parent, tmp_path):
    icurisk.recalibrate(parent, AWAY, out=tmp_path / "child")
    icurisk.recalibrate(tmp_path / "child", hospital(900, 2, -1), out=tmp_path / "grandchild")
    first, second = load_model(tmp_path / "grandchild").recalibrations
    assert first["parent"]["sha256"] == hashlib.sha256(parent.read_bytes()).hexdigest()
    assert (first["stays"], second["parent"]["file"]) == (4000, "child")
    before, after = (icurisk.predict(m, AWAY).table for m in (parent, tmp_path / "grandchild"))
    assert before["prediction"].equals(after["prediction"])
    assert icurisk.recalibrate(parent, AWAY, threshold=0.2).model.threshold == 0.2


@pytest.mark.parametrize(
    ("deaths", "kind", "said"),
    [(24, "shrunk intercept", "shrunk towards zero"), (99, "intercept", "too few for a slope")],
)
def test_few_deaths_update_less_and_say_so(parent, deaths, kind, said):
    local = with_deaths(deaths)
    result = icurisk.recalibrate(parent, local)
    assert (result["update"]["kind"], result["update"]["slope"]) == (kind, 1)
    assert said in result.notices[0]
    expected = risks(result.model, local).sum()
    if kind == "intercept":
        assert expected == pytest.approx(deaths)
    else:
        assert deaths < expected < risks(parent, local).sum()


def test_shrinking_by_hand():
    # At the full shift every risk is 0.1, the information is 9, and the prior's is 4.
    died = (np.arange(100) < 10).astype(int)
    update = fit_update(died, np.zeros(100), "shrunk intercept")
    assert update.intercept == pytest.approx(logit(0.1) * 9 / 13)


def test_the_intercept_alone_on_request(parent):
    result = icurisk.recalibrate(parent, AWAY, update="intercept")
    assert (result["update"]["slope"], result.notices) == (1, [])


def test_stays_that_made_the_model_are_no_local_evidence(parent):
    with pytest.raises(InputError, match="all 3,000 usable stays trained this model"):
        icurisk.recalibrate(parent, HOME)
    mixed = icurisk.recalibrate(parent, pl.concat([HOME.head(1000), AWAY]))
    assert mixed["flow"]["excluded"] == {"already trained the model": 1000}
    assert mixed["update"] == icurisk.recalibrate(parent, AWAY)["update"]
    with pytest.raises(InputError, match="recalibrated this model"):
        icurisk.recalibrate(mixed.model, AWAY)
    assert icurisk.evaluate(AWAY, model=mixed.model)["overlap"]["recalibration"]["matched"] == 4000
    assert "biases the overall SMR towards 1" in repr(icurisk.audit(AWAY, model=mixed.model))


def test_bad_input_writes_nothing(parent, tmp_path):
    out, before = tmp_path / "new", parent.read_bytes()
    with pytest.raises(InputError, match="10 folds need at least 10 patients who died"):
        icurisk.recalibrate(parent, with_deaths(4), folds=10, out=out)
    for local in (AWAY, with_deaths(40)):
        with pytest.raises(InputError, match="turned round"):
            icurisk.recalibrate(parent, local.with_columns(died=1 - pl.col("died")), out=out)
    with pytest.raises(UsageError, match="also an input"):
        icurisk.recalibrate(parent, AWAY, out=parent)
    assert (out.exists(), parent.read_bytes()) == (False, before)


def test_stays_tied_at_the_threshold_keep_their_alert():
    def scored(seed):
        table = hospital(800, seed)
        return table.select("died", points=(40 + 8 * (pl.col("a") + pl.col("b"))).round().clip(0))

    model = icurisk.train(scored(0), model="saps2", outcome="died", score="points").model
    before = icurisk.predict(model, scored(0)).table
    assert (before["risk"] == model.threshold).sum() > 1
    for seed in range(1, 9):
        updated = icurisk.recalibrate(model, scored(seed)).model
        assert icurisk.predict(updated, scored(0)).table["prediction"].equals(before["prediction"])
