"""The stays to which a regression's equation does not apply."""

import numpy as np

from icurisk.feature_sets.dataset import Dataset
from icurisk.models.blend import Blend
from icurisk.models.recipes import FORMULA
lazy from icurisk.models.risk_model import RiskModel


def complete_cases(data: Dataset) -> Dataset:
    incomplete = np.isnan(data.features.values).sum(axis=1) > 0
    return data.without(incomplete, "a predictor is missing, and the model is for complete cases")


def needs_every_value(model: RiskModel) -> bool:
    return model.settings.get("incomplete") == "drop"


def within_limits(model: RiskModel, data: Dataset) -> Dataset:
    """`data`, which has the model's columns, without the stays that it can give no risk."""
    if needs_every_value(model):
        data = complete_cases(data)
    if isinstance(model.blend, Blend) and (learner := model.blend.learners_.get(FORMULA)):
        quantities = learner.sum_["quantities"]
        logged = dict.fromkeys((q["input"], q["log_after"]) for q in quantities if "log_after" in q)
        for position, after in logged:
            reason = f"{model.columns[position].name} is too low for the formula's logarithm"
            data = data.without(data.features.values[:, position] + after <= 0, reason)
    return data
