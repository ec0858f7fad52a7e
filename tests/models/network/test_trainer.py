import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import f1_score
from sklearn.metrics import log_loss as reference_log_loss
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
    trained(Schedule(5, 32, drop_rate=0.1))
    compiled = len(trainer._executables)
    trained(Schedule(300, 32, learning_rate=0.01, drop_rate=0.3), rows=900)
    assert len(trainer._executables) == compiled


def test_batches_pass_over_every_row_equally():
    batches = trainer._batches(10, 6, 5, np.random.default_rng(0))[:6]
    assert np.sort(batches.reshape(3, 10)).tolist() == [list(range(10))] * 3
    assert batches[0].tolist() != batches[2].tolist()


def test_dropout_keeps_the_mean_and_draws_fresh_masks():
    def masks(step):
        drop = trainer._dropout(np.float32(0.25), np.uint32(7), np.int32(step))
        return [np.ravel(drop(np.ones((100, 200)))) for _ in range(2)]

    with np.errstate(over="ignore"):
        drawn = np.array([*masks(0), *masks(1)])
    np.testing.assert_allclose((drawn == 0).mean(axis=1), 0.25, atol=0.012)
    np.testing.assert_allclose(drawn.mean(axis=1), 1, atol=0.016)
    assert np.abs(np.corrcoef(drawn) - np.eye(4)).max() < 0.03


def test_the_losses_are_the_metrics_of_their_names():
    values, died = stays()
    logits, targets = values[:, :1], died[:, None]
    hard_f1 = f1_score(died, logits[:, 0] > 0, average="macro")
    assert losses.soft_f1(np, 1e6 * logits, targets) == pytest.approx(1 - hard_f1)
    expected = reference_log_loss(died, expit(logits))
    assert losses.log_loss(np, logits, targets) == pytest.approx(expected)
    squares = np.mean((expit(logits) - targets) ** 2)
    assert losses.squared_error(np, logits, targets) == pytest.approx(squares)


@pytest.mark.parametrize("loss", [losses.soft_f1, losses.log_loss, losses.squared_error])
@pytest.mark.parametrize("logit", [-710.0, 710.0])
def test_a_batch_of_one_class_with_extreme_logits_has_a_finite_loss(loss, logit):
    for died in (0, 1):
        assert np.isfinite(loss(np, np.full((8, 1), logit), np.full((8, 1), died)))


def test_the_softmax_network_gives_the_log_odds_of_its_second_unit():
    values, _ = stays()
    weights = SoftmaxPerceptron((4, 4)).initial(np.random.default_rng(0), 3)
    both = softmax(outputs_of(Perceptron((4, 4), outputs=2), weights, values), axis=1)
    logits = outputs_of(SoftmaxPerceptron((4, 4)), weights, values)[:, 0]
    np.testing.assert_allclose(expit(logits), both[:, 1])
