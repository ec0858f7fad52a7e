import numpy as np
import pytest

from icurisk.errors import InputError
from icurisk.models.folds import fold_numbers
from icurisk.models.seen import SeenRows


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_patients_whole_and_deaths_even(seed):
    rng = np.random.default_rng(seed)
    patients, died = rng.integers(400, size=1000), (rng.random(1000) < 0.1).astype(int)
    folds = fold_numbers(died, patients, 5, seed)
    assert all(len(set(folds[patients == patient])) == 1 for patient in set(patients))
    assert np.ptp(np.bincount(folds)) <= 15
    assert np.ptp(np.bincount(fold_numbers(died, None, 5, seed), weights=died)) <= 1


def test_too_few_deaths_for_the_folds_gives_the_counts():
    with pytest.raises(InputError, match=r"10 folds need at least 10 .* there are 4 and 96"):
        fold_numbers(np.arange(100) < 4, None, 10, 0)


def test_seen_rows_know_each_training_row_and_no_stranger():
    rng = np.random.default_rng(0)
    values, folds = rng.normal(size=(2000, 4)), rng.integers(5, size=2000)
    values[::3, 1] = np.nan
    seen = SeenRows.of(values, folds)
    np.testing.assert_array_equal(seen.fold_of(values), folds)
    assert (seen.fold_of(rng.normal(size=(20_000, 4))) == -1).all()
    assert seen.chance == 0


def test_seen_rows_tell_how_often_rows_match_by_chance():
    assert SeenRows.of(np.array([[1.0], [1], [2], [3]]), np.array([0, 1, 0, 1])).chance == 0.5
