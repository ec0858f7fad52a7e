import numpy as np
import pytest
from scipy.special import expit

from icurisk.models.monotone.design import Role
from icurisk.models.monotone.interactions import SignedInteractions
from icurisk.models.monotone.networks import SignedNetworks

# The networks' dropout is meant for many correlated columns, which the copies stand for.
ROLES = (
    *(Role(column, copies=12, interacts=True) for column in (0, 1)),
    *(Role(column, direction=1) for column in (2, 3)),
)


@pytest.mark.parametrize("learner", [SignedInteractions, SignedNetworks])
def test_free_columns_interact_and_a_harm_that_seems_to_protect_does_not(learner):
    values = np.random.default_rng(0).standard_normal((1500, 4))
    product = values[:, 0] * values[:, 1]
    fitted = learner(ROLES, 0.34).fit(values, None, expit(product + values[:, 2] - values[:, 3]))
    before = fitted.decision_function(values)
    assert np.corrcoef(before, product)[0, 1] > 0.3
    for column, least in ((2, 0.1), (3, -1e-6)):
        worse = values - (np.arange(4) == column) * (values - 2)
        rise = (fitted.decision_function(worse) - before)[values[:, column] < 1]
        assert rise.min() > least
