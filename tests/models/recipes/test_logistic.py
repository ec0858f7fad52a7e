import pytest

import icurisk


def test_shrink_is_refused_where_the_ridge_would_ignore_it(simulated_sets):
    with pytest.raises(icurisk.UsageError, match="'shrink' has no effect"):
        icurisk.train(simulated_sets / "set-a.tar.gz", model="logistic", settings={"shrink": True})
