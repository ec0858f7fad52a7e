"""Riley's criteria."""

import numpy as np
import pytest
from reference.validation_r import sample

from icurisk.feature_sets.columns import Column
from icurisk.validation.performance import performance
from icurisk.validation.statistics.metrics import auroc
from icurisk.validation.statistics.sample_size import (
    development_size,
    stays_to_develop,
    stays_to_validate,
)


def test_the_worked_example_of_pmsampsize():
    found = stays_to_develop(parameters=24, rate=0.174, r_squared=0.288)
    assert found == {"shrinkage": 623, "optimism": 662, "death_rate": 221}


def test_parameters_count_levels_and_the_r_squared_comes_from_the_log_loss():
    columns = [
        Column("a", "a"),
        Column("b", "b", ("w", "x", "y", "z")),
        Column("c", "c", None, True),
    ]
    found = development_size(columns, stays=100, rate=0.5, log_loss=0.5)
    assert found["parameters"] == 4
    assert found["r_squared"] == pytest.approx(1 - np.exp(-2 * (np.log(2) - 0.5)))
    assert (found["needed"], found["enough"]) == (385, False)
    useless = development_size(columns, stays=100, rate=0.5, log_loss=0.8)
    assert useless["r_squared"] == pytest.approx(0.15 * 0.75)


@pytest.mark.parametrize(("name", "width"), [("calibration_slope", 0.2), ("auroc", 0.1)])
def test_the_advised_number_of_stays_gives_the_advised_interval(name, width):
    many = sample(50_000, 0)
    needed = stays_to_validate(many.true_risks, many.died.mean(), auroc(many.died, many.risks))
    samples = (sample(needed[name], seed) for seed in range(30))
    metrics = [performance(drawn.died, drawn.true_risks)[name] for drawn in samples]
    assert np.mean([m["high"] - m["low"] for m in metrics]) == pytest.approx(width, rel=0.06)


def test_observed_over_expected_by_hand():
    # An interval 0.2 wide needs a standard error of 0.0509 on the log scale, and 1 / 0.0509² stays.
    needed = stays_to_validate(np.linspace(0.1, 0.9, 9), 0.5, 0.8)["observed_expected"]
    assert needed == 386
