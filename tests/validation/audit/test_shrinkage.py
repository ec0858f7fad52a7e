import json

import numpy as np
import pytest
from reference.random_effects_r import ANSWERS, CASES, sample

from benchmarks.audit import shrinkage_rates
from icurisk.validation.audit.shrinkage import shrink


def fitted(case):
    return shrink(*(column.to_numpy() for column in sample(*CASES[case])))


@pytest.mark.parametrize("case", CASES)
def test_the_fit_is_that_of_lme4(case):
    (rows, model), lme4 = fitted(case), json.loads(ANSWERS.read_text())[case]
    assert (model["mean"], model["sd"]["estimate"]) == pytest.approx(
        (lme4["mean"], lme4["sd"]), abs=0.001
    )
    assert [row["shrunk_smr"]["estimate"] for row in rows] == pytest.approx(lme4["smr"], abs=0.001)


def test_intervals_keep_a_width_where_the_sd_is_estimated_as_zero():
    rows, model = fitted("alike")
    assert (model["sd"]["estimate"], model["p"]) == (0, pytest.approx(0.5, abs=0.001))
    assert min(row["shrunk_smr"]["high"] - row["shrunk_smr"]["low"] for row in rows) > 0.2
    assert not any(row["shrunk_side"] for row in rows)


def test_intervals_cover_and_small_sites_come_nearer_the_truth():
    covered, error = shrinkage_rates(60, 2, 0.4, 12, np.random.default_rng(0))
    assert covered > 0.9
    assert error < 0.6
