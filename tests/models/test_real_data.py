import numpy as np
import pytest

import icurisk

# The constraints of the hourly set cost some discrimination: see docs/default-model.md.
LEAST_AUROC = {"hourly": 0.85, "rich": 0.86}


@pytest.fixture(scope="module", params=LEAST_AUROC)
def model(set_a, request):
    stays = set_a.take(np.arange(2500))
    return icurisk.train(stays, set=request.param, settings={"effort": 0.2}).model


def estimates(model, data):
    metrics = icurisk.evaluate(data, model=model)["metrics"]
    return {name: metric["estimate"] for name, metric in metrics.items()}


def test_the_rest_of_set_a_is_ranked_well_and_calibrated(model, set_a):
    found = estimates(model, set_a.take(np.arange(2500, 4000)))
    assert found["auroc"] > LEAST_AUROC[model.feature_set]
    assert 0.8 < found["calibration_slope"] < 1.25
    assert 0.85 < found["observed_expected"] < 1.15


def test_a_challenge_model_survives_the_charting_of_mimic(model, real_data):
    found = estimates(model, real_data / "mimic-iv-demo")
    assert found["auroc"] > 0.8
    assert 0.6 < found["observed_expected"] < 1.6
