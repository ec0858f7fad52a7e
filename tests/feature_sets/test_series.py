import numpy as np
import pytest
from handmade import cohort_of

from icurisk.feature_sets.ordering import in_runs
from icurisk.feature_sets.series import Series

OBVIOUS = {
    "count": lambda t, v: len(v),
    "total": lambda t, v: v.sum(),
    "mean": lambda t, v: v.mean(),
    "minimum": lambda t, v: v.min(),
    "maximum": lambda t, v: v.max(),
    "first": lambda t, v: v[0],
    "last": lambda t, v: v[-1],
    "deviation": lambda t, v: v.std(ddof=1) if len(v) > 1 else np.nan,
    "slope": lambda t, v: np.polyfit(t, v, 1)[0] if np.ptp(t) else np.nan,
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("start", "end"), [(0, 24), (24, 48)])
def test_every_statistic_equals_the_obvious_computation(seed, start, end):
    rng = np.random.default_rng(seed)
    times = [-1, 0, 0.5, 7, 24, 24.01, 30, 48, 49]
    events = [
        (rng.integers(6), rng.choice(times), str(rng.choice(["HR", "K", "Na"])), rng.normal())
        for _ in range(110)
    ]
    series = Series.of(cohort_of(events, [{}] * 7).events, 7, ["K", "HR"]).between(start, end)
    for stay in range(7):
        for index, name in enumerate(["K", "HR"]):
            inside = sorted(
                (hours, value)
                for owner, hours, variable, value in events
                if (owner, variable) == (stay, name)
                and (start < hours <= end or start == hours == 0)
            )
            if not inside:
                assert series.count()[stay, index] == 0
                assert np.isnan(series.mean()[stay, index])
                continue
            hours, values = np.array(inside).T
            for statistic, obvious in OBVIOUS.items():
                ours = getattr(series, statistic)()[stay, index]
                assert ours == pytest.approx(obvious(hours, values), nan_ok=True), statistic
            assert series.quantile(0.3)[stay, index] == pytest.approx(np.quantile(values, 0.3))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("cells", [2, 100])
def test_runs_equal_a_full_sort(seed, cells):
    rng = np.random.default_rng(seed)
    cell = rng.integers(-1, cells, size=500)
    close = rng.choice([-1e300, -2.5, -0.0, 0.0, 1, 1 + 1e-12, 1 + 2e-12, 3, 1e300], size=500)
    other = rng.integers(4, size=500).astype(float)
    close.flags.writeable = other.flags.writeable = False
    starts, *keys = in_runs(cell, close, other, cells)
    order = np.lexsort([other, close, cell])[np.count_nonzero(cell < 0) :]
    np.testing.assert_array_equal(starts, np.searchsorted(cell[order], np.arange(cells + 1)))
    np.testing.assert_array_equal(keys, [close[order], other[order]])
