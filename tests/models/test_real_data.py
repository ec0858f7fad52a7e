import numpy as np
import pytest

import icurisk


@pytest.fixture(scope="module")
def model(set_a):
    return icurisk.train(set_a.take(np.arange(2500)), settings={"effort": 0.2}).model


def estimates(model, data):
    metrics = icurisk.evaluate(data, model=model)["metrics"]
    return {name: metric["estimate"] for name, metric in metrics.items()}


def test_the_rest_of_set_a_is_ranked_well_and_calibrated(model, set_a):
    found = estimates(model, set_a.take(np.arange(2500, 4000)))
    assert found["auroc"] > 0.86
    assert 0.8 < found["calibration_slope"] < 1.25
    assert 0.85 < found["observed_expected"] < 1.15


def test_a_challenge_model_survives_the_charting_of_mimic(model, real_data):
    found = estimates(model, real_data / "mimic-iv-demo")
    assert found["auroc"] > 0.8
    assert 0.6 < found["observed_expected"] < 1.6
