import numpy as np
import pytest
from logistic_samples import drawn

from icurisk.errors import UsageError
from icurisk.models.learners.boosting import BoostedTrees
from icurisk.models.learners.linear import PenalisedLogistic

LEARNERS = [BoostedTrees(effort=0.05), PenalisedLogistic(components=4)]


@pytest.mark.parametrize("kind", [BoostedTrees, PenalisedLogistic])
def test_codes_are_categories_and_a_new_code_is_missing(kind):
    codes = np.arange(900.0)[:, None] % 9
    model = kind(categorical=[0]).fit(codes, np.isin(codes[:, 0], [1, 4, 7]))
    logits = model.decision_function([[0], [1], [2], [4], [50], [np.nan]])
    assert max(logits[0], logits[2]) < 0 < min(logits[1], logits[3])
    assert logits[4] == logits[5]


@pytest.mark.parametrize("learner", LEARNERS, ids=type)
def test_awkward_columns_and_far_values_give_bounded_risks(learner):
    values, died = drawn(lambda x: 2 * x[:, 0], rows=400)
    values[:, 1], values[:, 2], values[:, 3] = 7, np.nan, values[:, 0]
    values[:, 4] = np.where(np.arange(400) % 2, 3e38, -3e38)
    model = learner.fit(values, died)
    far = np.repeat(values[:1], 2, axis=0)
    far[:, [0, 3]] = [[2 * values[:, 0].max()], [1e30]]
    twice, huge = model.decision_function(far)
    assert 0 < twice == huge < 15


@pytest.mark.parametrize("learner", LEARNERS, ids=type)
def test_with_nothing_to_learn_from_the_risk_is_the_death_rate(learner):
    model = learner.fit(np.full((100, 2), np.nan), np.arange(100) < 20)
    assert model.predict_proba([[1, 2]])[0, 1] == pytest.approx(0.2, abs=1e-3)


def test_a_wrong_setting_is_named():
    with pytest.raises(UsageError, match="'effort' cannot be 'high'"):
        BoostedTrees(effort="high").fit([[0], [1]], [0, 1])
