"""A short run of `python -m benchmarks coverage`."""

import numpy as np
import pytest

from benchmarks.coverage import coverage, population_values


@pytest.fixture(scope="module")
def truth():
    return population_values(600_000)


@pytest.mark.parametrize("stays_a_patient", [1, 2])
def test_intervals_cover_the_truth_95_times_in_100(truth, stays_a_patient):
    covered = coverage(truth, 1500, 200, stays_a_patient)
    assert 0.93 <= np.mean(list(covered.values())) <= 0.97
    # 200 runs leave each single share with a standard error of 1.5 points.
    assert min(covered.values()) >= 0.9, covered


def test_they_would_not_if_repeated_patients_were_ignored(truth):
    assert np.mean(list(coverage(truth, 1500, 60, 2, clustered=False).values())) < 0.88
