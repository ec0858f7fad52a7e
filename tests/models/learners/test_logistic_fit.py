import numpy as np
import pytest
from logistic_samples import drawn
from sklearn.linear_model import LogisticRegression

from icurisk.models.learners.logistic_fit import fit_ridge


def test_the_ridge_agrees_with_scikit_learn():
    values, died = drawn(lambda x: x[:, 0] - 2)
    values -= values.mean(axis=0)
    intercept, slopes = fit_ridge(values, died.astype(float), penalty=30)
    reference = LogisticRegression(C=1 / 30, tol=1e-8).fit(values.astype(float), died)
    np.testing.assert_allclose(slopes, reference.coef_[0], atol=2e-3)
    assert intercept == pytest.approx(reference.intercept_[0], abs=2e-3)
