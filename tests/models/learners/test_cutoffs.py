from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from icurisk.feature_sets.columns import Column
from icurisk.models.learners import cutoffs
from icurisk.models.learners.cutoffs import CutoffModel, choose_cutoffs, points_table

COLUMNS = (Column("HR", "HR"), Column("noise", "noise"), Column("unit", "unit", ("a", "b")))


@pytest.fixture(scope="module")
def fitted():
    """Risk steps up below a heart rate of 60 and from 120, and where it is unknown."""
    rng = np.random.default_rng(0)
    values = np.column_stack(
        [rng.normal(92, 27, 8000).round(), rng.normal(size=8000), rng.random(8000) < 0.4]
    )
    values[:400, 0] = np.nan
    logit = np.where(values[:, 0] < 120, 1.0 * (values[:, 0] < 60), 2.0) + 0.7 * values[:, 2] - 2
    died = rng.random(8000) < expit(logit)
    return CutoffModel(max_bands=3, categorical=[2]).fit(values, died), values, died


def test_true_steps_are_found_and_noise_earns_no_points(fitted):
    table = points_table(fitted[0], COLUMNS)
    rate, unit = table["items"]
    assert rate["cutoffs"] == [60, 120]
    names = ["under 60", "60 to under 120", "120 or more, or not known"]
    assert [band["band"] for band in rate["bands"]] == names
    assert [band["points"] for band in rate["bands"]] == pytest.approx([10, 0, 20], abs=2)
    assert [band["points"] for band in unit["bands"]] == pytest.approx([0, 7], abs=1)
    assert sum(band["stays"] for band in rate["bands"]) == 8000
    assert table["unused"] == ["noise"]


def test_points_are_ten_times_the_logistic_coefficients(fitted):
    model, values, died = fitted
    rate = values[:, 0]
    design = np.column_stack([np.ones(len(died)), rate < 60, ~(rate < 120), values[:, 2]])
    theirs = sm.Logit(died, design).fit(disp=False)
    assert model.predict_proba(values)[:, 1] == pytest.approx(theirs.predict(), abs=1e-8)
    scores = design[:, 1:] @ np.rint(10 * theirs.params[1:])
    assert model.points(values).sum(axis=1).tolist() == scores.tolist()
    assert np.abs(model.risk_of_score(scores) - theirs.predict()).max() < 0.03


def test_a_cutoff_belongs_to_the_band_above_and_new_codes_count_as_unknown(fitted):
    model = fitted[0]
    rates = model.points([[rate, 0, 0] for rate in (59.9, 60, 119.9, 120, np.nan)])[:, 0]
    assert rates.tolist() == model.points_[0][[0, 1, 1, 2, 2]].tolist()
    assert len(set(model.decision_function([[80, 0, code] for code in (np.nan, -1, 0.5, 9)]))) == 1


@pytest.mark.parametrize("seed", range(8))
def test_a_higher_score_never_means_a_lower_risk(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(300, 4))
    values[:, 3] = np.nan if seed % 2 else 1.0
    model = CutoffModel(warn=False).fit(values, rng.random(300) < expit(values[:, :3].sum(axis=1)))
    assert (np.diff(model.risk_of_score(np.arange(200))) >= 0).all()


@pytest.mark.parametrize(
    ("centre", "spread", "step", "expected"),
    [(7.38, 0.09, 7.304, 7.3), (2000, 900, 1010, 1000), (0, 5, -4.9, -5), (37, 1, 38.52, 38.5)],
)
def test_cutoffs_are_round_at_any_scale(centre, spread, step, expected):
    values = np.random.default_rng(0).normal(centre, spread, 3000)
    assert choose_cutoffs(values, 1.0 * (values >= step), np.full(3000, 0.2), 2) == [expected]


def test_the_search_finds_the_best_of_all_bandings(monkeypatch):
    monkeypatch.setattr(cutoffs, "_ROUNDNESS_COST", 0)
    rng = np.random.default_rng(3)
    values, weights = rng.integers(0, 9, 2000).astype(float), rng.uniform(0.1, 0.25, 2000)
    function = rng.normal(size=9)[values.astype(int)]

    def misfit(edges):
        band = np.searchsorted(edges, values, "right")
        means = np.bincount(band, weights * function) / np.bincount(band, weights)
        return weights @ (function - means[band]) ** 2 + 4 * len(edges)

    every = [list(edges) for count in range(4) for edges in combinations(range(1, 9), count)]
    assert choose_cutoffs(values, function, weights, 4).tolist() == min(every, key=misfit)
