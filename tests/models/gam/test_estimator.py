import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from icurisk.errors import InputError, UsageError
from icurisk.models.gam import GAM, GLM, SeparationWarning

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("kind", [GAM, GLM])


def sample(rows=600, seed=0):
    """The first column matters, and the second is noise."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 2))
    return values, (rng.random(rows) < expit(values[:, 0] - 1)).astype(int)


def risks(model, values):
    return model.predict_proba(np.array(values, dtype=float))[:, 1]


@both
@pytest.mark.parametrize("shrink", [False, True])
def test_a_predictor_that_splits_the_classes_is_named_and_risks_stay_finite(kind, shrink):
    values, _ = sample()
    died = values[:, 1] > 0.3
    with pytest.warns(SeparationWarning, match="of leak\\."):
        model = kind(shrink=shrink, names=["age", "leak"]).fit(values, died)
    assert model.separated_ == ["leak"]
    assert model.converged_
    assert np.isnan(model.term_tests()[1]["p"])
    assert (model.predict(values) == died).mean() > 0.97
    assert np.isfinite(model.predict_proba([[0, 1e3], [0, -1e3]])).all()


def test_a_curve_that_splits_the_classes_is_named():
    values, _ = sample()
    with pytest.warns(SeparationWarning, match="of x1\\."):
        model = GAM().fit(values, np.abs(values[:, 1]) > 1)
    assert np.isfinite(model.decision_function(values)).all()


@both
@pytest.mark.parametrize("spared", [0, 2])
def test_a_rare_level_without_deaths_keeps_a_believable_risk(kind, spared):
    values, died = sample()
    values[:, 1] = np.where(values[:, 1] > 0, 1, 2 - spared)
    values[np.flatnonzero(died == 0)[:4], 1] = spared
    with pytest.warns(SeparationWarning, match="of x1\\."):
        model = kind(categorical=[1]).fit(values, died)
    assert 0.01 < risks(model, [[0, spared]])[0] < 0.25


@both
def test_log_odds_of_710_are_a_risk_without_overflow(kind):
    model = kind(**({"linear": [0]} if kind is GAM else {})).fit(*sample())
    assert np.abs(model.decision_function([[1000, 0], [-1000, 0]])).min() > 710
    assert risks(model, [[1000, 0], [-1000, 0]]).tolist() == [1, 0]


@both
def test_constant_empty_and_duplicated_columns_change_little(kind):
    values, died = sample()
    plain = risks(kind().fit(values, died), values)
    extra = [np.full(len(died), 3.0), np.full(len(died), np.nan), 2 * values[:, 0] + 1]
    padded = np.column_stack([values, *extra])
    model = kind().fit(padded, died)
    assert risks(model, padded) == pytest.approx(plain, abs=0.003)
    assert [test["edf"] for test in model.term_tests()[2:4]] == [0, 0]
    if kind is GLM:
        assert model.coef_[2:].tolist() == [0, 0, 0]
        assert np.isnan(model.standard_errors_[2:]).all()


def test_few_distinct_values_get_a_smaller_basis():
    values, _ = sample(2000)
    values = np.column_stack([np.sign(values[:, 0].round()), values[:, 1] > 0])
    died = np.random.default_rng(1).random(2000) < np.where(values[:, 0] == 0, 0.1, 0.5)
    model = GAM().fit(values, died)
    three, two = model.term_tests()
    assert (three["kind"], two["kind"]) == ("smooth", "linear")
    assert 1.9 < three["edf"] <= 2
    assert risks(model, [[-1, 0], [0, 0], [1, 0]]) == pytest.approx([0.5, 0.1, 0.5], abs=0.06)


def test_beyond_the_training_range_a_spline_stays_level():
    values, died = sample()
    values[:, 0] = lactate = np.exp(values[:, 0])
    model = GAM().fit(values, died)
    edge, twice, huge = risks(model, [[times * lactate.max(), 0] for times in (1, 2, 1e9)])
    assert edge == twice == huge < 1
    assert edge > risks(model, [[1, 0]])[0]


@pytest.mark.parametrize("outlier", [1e3, 1e6])
def test_one_wild_value_leaves_the_other_risks_alone(outlier):
    values, died = sample(2000)
    plain = risks(GAM().fit(values, died), values)
    values[np.argmin(died), 0] = outlier
    assert np.median(np.abs(risks(GAM().fit(values, died), values) - plain)) < 0.02


@both
def test_units_and_row_order_do_not_matter(kind):
    values, died = sample()
    plain = risks(kind().fit(values, died), values)
    converted = values * [1e-6, 1e7] + [1e-3, -5e9]
    assert risks(kind().fit(converted[::-1], died[::-1]), converted) == pytest.approx(
        plain, abs=1e-6
    )


@both
def test_a_new_level_and_a_rarely_missing_value_count_as_average(kind):
    values, died = sample()
    values[:, 1] = np.where(np.arange(len(died)) % 3 == 0, died, 2 * (values[:, 1] > 0))
    values[np.flatnonzero(died == 0)[:20], 1] = 1
    values[np.argmax(died), 0] = np.nan
    model = kind(categorical=[1]).fit(values, died)
    assert model.partial_function(1, values[:, 1])[0].mean() == pytest.approx(0, abs=1e-9)
    found = model.decision_function([[np.nan, 7], [np.nan, np.nan], [np.nan, 0.5]])
    assert found == pytest.approx([model.baseline_] * 3)


@pytest.mark.parametrize("shrink", [False, True])
def test_a_noise_predictor_is_rejected_about_one_time_in_twenty(shrink):
    fits = (GAM(shrink=shrink).fit(*sample(500, seed)) for seed in range(200))
    rejected = np.mean([fit.term_tests()[1]["p"] < 0.05 for fit in fits])
    assert 0.015 <= rejected <= 0.09


def test_shrinking_removes_useless_terms_and_keeps_useful_ones():
    values, died = sample(3000)
    values = np.column_stack([values, np.random.default_rng(5).normal(size=(3000, 8))])
    plain, shrunk = (GAM(shrink=shrink).fit(values, died).term_tests() for shrink in (False, True))
    assert min(test["edf"] for test in plain) > 0.99
    assert sum(test["edf"] for test in shrunk[1:]) < sum(test["edf"] for test in plain[1:]) / 2
    assert shrunk[0]["edf"] > 0.95
    assert [test["p"] for test in shrunk] == pytest.approx([test["p"] for test in plain], rel=0.25)


@pytest.mark.parametrize("seed", range(12))
def test_tiny_awkward_samples_give_finite_log_odds(seed):
    rng = np.random.default_rng(seed)
    rows, width = rng.integers(4, 60), rng.integers(1, 12)
    values = np.round(rng.standard_cauchy((rows, width)), seed % 3)
    values[rng.random(values.shape) < 0.3] = np.nan
    died = np.append([0, 1], rng.random(rows - 2) < 0.3)
    with warnings.catch_warnings(action="ignore", category=SeparationWarning):
        model = GAM(shrink=seed % 2 == 1).fit(values, died)
    assert np.isfinite(model.decision_function(values)).all()


def test_a_frames_columns_can_be_named():
    values, died = sample()
    frame = pd.DataFrame({"age": values[:, 0], "unit": values[:, 1].round().clip(-1, 1)})
    tests = GAM(linear=["age"], categorical=["unit"]).fit(frame, died).term_tests()
    assert [(t["name"], t["kind"], t["df"]) for t in tests] == [
        ("age", "linear", 1),
        ("unit", "category", 2),
    ]
    with pytest.raises(UsageError, match="Did you mean 'age'"):
        GAM(linear=["agee"]).fit(frame, died)


@pytest.mark.parametrize(
    "settings",
    [{"basis_size": 2}, {"basis_size": "9"}, {"shrink": "no"}, {"linear": [2]}, {"linear": 0}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError):
        GAM(**settings).fit(*sample())


def test_too_many_coefficients_are_refused():
    values = np.random.default_rng(0).normal(size=(50, 400))
    with pytest.raises(InputError, match="3,601 coefficients"):
        GAM().fit(values, np.arange(50) % 2)


@pytest.mark.filterwarnings("ignore::icurisk.models.gam.SeparationWarning")
def test_starting_from_a_sample_of_many_rows_gives_the_same_fit(monkeypatch):
    values, died = sample(40_000)
    rare = np.isin(np.arange(len(died)), [np.argmax(died), *np.flatnonzero(died == 0)[1:3]])
    values = np.column_stack([np.exp(values), rare, rare])
    values[::11, 0] = np.nan
    quick = GAM().fit(values, died)
    monkeypatch.setattr("icurisk.models.gam.solver._PILOT_ROWS", len(died))
    plain = GAM().fit(values, died)
    assert np.abs(risks(quick, values) - risks(plain, values)).mean() < 2e-4
    assert quick.edf_ == pytest.approx(plain.edf_, rel=0.02)


def test_a_steep_effect_among_the_small_values_of_a_skewed_predictor_is_no_separation():
    values, died = sample(4000)
    skewed = np.exp(3 * values)
    assert np.abs(risks(GAM().fit(skewed, died), skewed) - expit(values[:, 0] - 1)).mean() < 0.04


@both
def test_values_that_go_missing_together_do_not_take_opposite_effects(kind):
    values, died = sample(2000)
    values[:60] = np.nan
    values[60 + np.flatnonzero(died[60:] == 0)[:3], 1] = np.nan
    measured, lacking_noise = risks(kind().fit(values, died), [[1, 0], [1, np.nan]])
    assert lacking_noise == pytest.approx(measured, abs=0.1)


def test_shrinking_favours_no_level_of_a_category():
    values, died = sample()
    values = np.digitize(values, [-0.5, 0.5]).astype(float)
    forwards, backwards = (
        risks(GLM([0, 1], shrink=True).fit(codes, died), codes) for codes in (values, 2 - values)
    )
    assert forwards == pytest.approx(backwards, abs=1e-3)


@both
@pytest.mark.parametrize("value", [1e12, -1e200])
def test_a_value_that_leaves_no_digits_for_the_rest_is_refused(kind, value):
    values, died = sample()
    values[3, 1] = value
    with pytest.raises(InputError, match=r"'lactate' holds -?1e"):
        kind(names=["age", "lactate"]).fit(values, died)
