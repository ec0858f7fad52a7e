import numpy as np
import pytest
from scipy.special import expit

from icurisk.errors import UsageError
from icurisk.models.learners.perceptrons import GANN, MLP
from icurisk.models.network.architecture import Perceptron

ROWS = 3000


@pytest.fixture(scope="module")
def sample():
    """A U, a line and a category, with the true risks."""
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=(ROWS, 2)), rng.integers(0, 3, ROWS)])
    risk = expit(0.6 * values[:, 0] ** 2 + values[:, 1] + (values[:, 2] == 1) - 2)
    values[:, 1] = 140 + 5 * values[:, 1]
    return values, rng.random(ROWS) < risk, risk


@pytest.mark.parametrize("network", [MLP("mse"), MLP("kl"), GANN()], ids=["mse", "kl", "gann"])
def test_networks_learn_a_curve_that_a_line_cannot(network, sample):
    values, died, risk = sample
    network.set_params(categorical=[2]).fit(values, died)
    assert np.abs(network.predict_proba(values)[:, 1] - risk).mean() < 0.04
    assert np.isfinite(network.decision_function([[np.nan, 1e9, 7]])).all()


@pytest.mark.parametrize("loss", ["mse", "kl"])
def test_steps_are_steepest_descent_with_momentum(loss, sample):
    values, died, _ = sample
    network = MLP(loss, steps=5, penalty=0, categorical=[2]).fit(values, died)
    inputs = network.encoder_.transform(values)
    rng = np.random.default_rng(np.random.RandomState(0).randint(2**31 - 1))
    weights = Perceptron((5,), "sigmoid").initial(rng, inputs.shape[1])
    weights[-1] += np.log(died.mean() / (1 - died.mean()))
    moves = [0.0] * 4
    for _ in range(5):
        hidden = expit(inputs @ weights[0].T + weights[1])
        output = expit(hidden @ weights[2].T + weights[3])
        error = (output - died[:, None]) / ROWS
        if loss == "mse":
            error *= 2 * output * (1 - output) / 0.3
        inner = error @ weights[2] * hidden * (1 - hidden)
        gradients = [inner.T @ inputs, inner.sum(axis=0), error.T @ hidden, error.sum(axis=0)]
        moves = [0.9 * move - 0.5 * slope for move, slope in zip(moves, gradients, strict=True)]
        weights = [array + move for array, move in zip(weights, moves, strict=True)]
    for found, expected in zip(network.weights_, weights, strict=True):
        assert found == pytest.approx(expected, abs=1e-4)


def test_a_ganns_log_odds_are_the_sum_of_its_partial_functions(sample):
    values, died, _ = sample
    network = GANN(categorical=[2]).fit(values, died)
    parts = [network.partial_function(index, values[:, index]) for index in range(3)]
    assert np.ptp(network.decision_function(values) - sum(parts)) < 1e-9
    assert np.abs(np.mean(parts, axis=1)).max() < 0.05
    left, middle, right = network.partial_function(0, [-2, 0, 2])
    assert [left - middle, right - middle] == pytest.approx([2.4, 2.4], abs=0.6)


@pytest.mark.parametrize(
    "settings", [{"loss": "f1"}, {"hidden": 0}, {"steps": 2.5}, {"momentum": 1}, {"penalty": "x"}]
)
def test_bad_settings_are_refused(settings, sample):
    with pytest.raises(UsageError, match=next(iter(settings))):
        MLP(**settings).fit(*sample[:2])
