import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from icurisk.feature_sets.encoding import Encoder


def test_scikit_learns_own_checks():
    check_estimator(Encoder(), on_skip=None)


def test_the_encoder_learns_from_training_rows_alone():
    number = np.append(np.arange(1001.0), np.full(10, np.nan))
    level, rare = np.arange(1011) % 3 == 0, np.arange(1011) == 5
    encoder = Encoder([1]).fit(np.column_stack([number, level, rare, np.full(1011, np.nan)]))
    edge, beyond, unknown = encoder.transform([[995, 1, 1, 4], [1e9, 1, 1, 0], [np.nan, 7, 0, 4]])
    assert edge.tolist() == beyond.tolist()
    assert edge == pytest.approx([1.71, 1, 0, 0, 1, 0], abs=0.01)
    assert unknown == pytest.approx([0, 0, 0, 2 / 3, 1 / 3, 1])
