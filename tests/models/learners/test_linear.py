from logistic_samples import drawn

from icurisk.models.learners.linear import PenalisedLogistic
from icurisk.validation.statistics.metrics import auroc


def test_only_components_let_the_linear_model_learn_an_interaction():
    values, died = drawn(lambda x: 3 * x[:, 0] * x[:, 1])
    plain, joined = (
        auroc(died[1000:], model.fit(values[:1000], died[:1000]).predict_proba(values[1000:])[:, 1])
        for model in (PenalisedLogistic(), PenalisedLogistic(components=12))
    )
    assert plain < 0.6
    assert joined > 0.8


def test_the_quick_fit_of_many_rows_finds_the_same_model(monkeypatch):
    values, died = drawn(lambda x: x[:, 2] + 2 * x[:, 0] * x[:, 1])
    values[:, 3] = values[:, 2]
    usual = PenalisedLogistic(components=6).fit(values, died).predict_proba(values)
    monkeypatch.setattr("icurisk.models.learners.linear._MANY_ROWS", 0)
    monkeypatch.setattr("icurisk.models.learners.robust_scaling._LEAST_BLOCK_ROWS", 100)
    monkeypatch.setattr("icurisk.models.learners.robust_scaling._BLOCK_CELLS", 100)
    quick = PenalisedLogistic(components=6).fit(values, died).predict_proba(values)
    assert 0 < abs(quick - usual).max() < 0.005
