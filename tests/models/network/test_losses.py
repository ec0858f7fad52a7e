import numpy as np
import pytest
from logistic_samples import drawn
from scipy.special import expit
from sklearn.metrics import f1_score
from sklearn.metrics import log_loss as reference_log_loss

from icurisk.models.network import losses


def test_the_losses_are_the_metrics_of_their_names():
    values, died = drawn(lambda x: 2 * x[:, 0], rows=150)
    logits, targets = values[:, :1].astype(float), died[:, None]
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
