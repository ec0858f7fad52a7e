from logistic_samples import drawn

from icurisk.models.linear import PenalisedLogistic
from icurisk.validation.statistics.metrics import auroc


def test_only_components_let_the_linear_model_learn_an_interaction():
    values, died = drawn(lambda x: 3 * x[:, 0] * x[:, 1])
    plain, joined = (
        auroc(died[1000:], model.fit(values[:1000], died[:1000]).predict_proba(values[1000:])[:, 1])
        for model in (PenalisedLogistic(), PenalisedLogistic(components=12))
    )
    assert plain < 0.6
    assert joined > 0.8
