import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.neural_network import MLPClassifier

from icurisk.models.network import losses, trainer
from icurisk.models.network.architecture import Perceptron, SoftmaxPerceptron, outputs_of
from icurisk.models.network.schedule import Schedule

NETWORK = Perceptron((6,), "sigmoid")


def stays(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 3))
    return values, (rng.random(rows) < expit(values @ [2, -1, 0])).astype(int)


def trained(schedule, rows=150, start=None):
    rng = np.random.default_rng(1)
    return trainer.train(NETWORK, losses.log_loss, *stays(rows), schedule, rng, start)


def flat(weights):
    return np.concatenate([array.ravel() for array in weights])


@pytest.mark.parametrize(("optimiser", "solver"), [("momentum", "sgd"), ("adam", "adam")])
def test_full_batches_follow_scikit_learn_despite_padding(optimiser, solver):
    values, died = stays()
    start = NETWORK.initial(np.random.default_rng(2), 3)
    peer = MLPClassifier(
        (6,), "logistic", solver=solver, alpha=0, batch_size=150, nesterovs_momentum=False
    )
    # A first step builds the arrays, which then take our starting weights.
    peer.set_params(learning_rate_init=0.05).partial_fit(values, died, classes=[0, 1])
    peer.coefs_ = [matrix.T.astype(float) for matrix in start[::2]]
    peer.intercepts_ = [bias.astype(float) for bias in start[1::2]]
    del peer._optimizer
    for _ in range(40):
        peer.partial_fit(values, died)

    ours = trained(Schedule(40, optimiser=optimiser, learning_rate=0.05), start=start)
    risks = expit(outputs_of(NETWORK, ours, values)[:, 0])
    np.testing.assert_allclose(risks, peer.predict_proba(values)[:, 1], atol=2e-4)


def test_averaging_gives_the_mean_of_the_last_steps():
    last = [flat(trained(Schedule(steps, learning_rate=0.05))) for steps in (8, 9, 10)]
    averaged = trained(Schedule(10, learning_rate=0.05, averaging=0.3))
    np.testing.assert_allclose(flat(averaged), np.mean(last, axis=0), atol=1e-5)


def test_decay_spares_biases_and_annealing_follows_a_cosine():
    start = [np.ones_like(array) for array in NETWORK.initial(np.random.default_rng(0), 3)]
    schedule = Schedule(4, optimiser="momentum", learning_rate=0.1, weight_decay=2, anneal=True)
    matrix, bias, *_ = trainer.train(
        NETWORK, _no_loss, *stays(), schedule, np.random.default_rng(0), start
    )
    rates = 0.1 * (1 + np.cos(np.pi * np.arange(4) / 4)) / 2
    np.testing.assert_allclose(matrix, np.prod(1 - 2 * rates), rtol=1e-5)
    np.testing.assert_array_equal(bias, 1)


def _no_loss(xp, outputs, _targets):
    return 0 * xp.sum(outputs)


def test_other_rows_steps_and_rates_need_no_new_compilation():
    traced = []

    def loss(xp, outputs, targets):
        traced.append(outputs.shape)
        return losses.log_loss(xp, outputs, targets)

    rng = np.random.default_rng(0)
    trainer.train(NETWORK, loss, *stays(), Schedule(5, 32, drop_rate=0.1), rng)
    assert traced
    traced.clear()
    other = Schedule(300, 32, learning_rate=0.01, drop_rate=0.3)
    trainer.train(NETWORK, loss, *stays(900), other, rng)
    assert not traced


@dataclass(frozen=True)
class Counter:
    """Each of its two weight vectors ends as the sum of the inputs that dropout let through."""

    def initial(self, rng, inputs):
        return [np.zeros(inputs), np.zeros(inputs)]

    def forward(self, xp, weights, values, drop):
        return sum(drop(values) @ vector for vector in weights)[:, None]


def _minus_total(xp, outputs, _targets):
    return -xp.sum(outputs)


def counted(values, steps, batch_size, drop_rate=0):
    schedule = Schedule(steps, batch_size, "momentum", 1, momentum=0, drop_rate=drop_rate)
    rng = np.random.default_rng(0)
    return np.array(trainer.train(Counter(), _minus_total, values, values[:, 0], schedule, rng))


def test_batches_pass_over_every_row_equally_in_a_new_order():
    visits = {steps: counted(np.eye(10), steps, 5)[0] for steps in (1, 2, 3, 6)}
    assert visits[2].tolist() == [1] * 10
    assert visits[6].tolist() == [3] * 10
    assert visits[1].tolist() != (visits[3] - visits[2]).tolist()


def test_dropout_keeps_the_mean_and_draws_fresh_masks():
    first, both = (counted(np.ones((1, 20_000)), steps, None, 0.25) for steps in (1, 2))
    drawn = np.vstack([first, both - first])
    np.testing.assert_allclose((drawn < 1e-3).mean(axis=1), 0.25, atol=0.012)
    np.testing.assert_allclose(drawn.mean(axis=1), 1, atol=0.016)
    assert np.abs(np.corrcoef(drawn) - np.eye(4)).max() < 0.03


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux")
@pytest.mark.parametrize("writable", [True, False])
def test_compiled_code_is_kept_where_it_can_be(tmp_path, writable):
    cache = tmp_path / "cache"
    cache.mkdir() if writable else cache.touch()
    env = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    script = "import icurisk; icurisk.MLP(steps=1).fit([[0], [1]], [0, 1])"
    subprocess.run(
        [sys.executable, "-c", script], env=env | {"XDG_CACHE_HOME": str(cache)}, check=True
    )
    assert any(tmp_path.glob("cache/icurisk/compiled/*")) == writable


def test_the_softmax_network_gives_the_log_odds_of_its_second_unit():
    values, _ = stays()
    weights = SoftmaxPerceptron((4, 4)).initial(np.random.default_rng(0), 3)
    both = softmax(outputs_of(Perceptron((4, 4), outputs=2), weights, values), axis=1)
    logits = outputs_of(SoftmaxPerceptron((4, 4)), weights, values)[:, 0]
    np.testing.assert_allclose(expit(logits), both[:, 1])
