import numpy as np
import pytest

from icurisk.feature_sets.rich.loop import _quantile, _run_sum


@pytest.mark.parametrize("count", [1, 2, 8, 9, 48, 129, 130, 257, 300, 2881])
def test_sums_keep_the_rounding_errors_that_stored_models_were_trained_on(count):
    values = np.random.default_rng(count).normal(size=count)
    assert _run_sum(values, count) == np.add.reduceat(values, [0])[0]


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_quartiles_equal_those_of_numpy(levels):
    rng = np.random.default_rng(levels)
    for count in range(1, 70):
        values = rng.integers(levels, size=count).astype(float)
        for share in (0.25, 0.75):
            assert _quantile(values, np.empty(count), share) == np.quantile(values, share)
