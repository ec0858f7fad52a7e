"""What was validated, as plain data from which a methods section can be written."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from icurisk.feature_sets.dataset import Dataset
from icurisk.models.recipes import PUBLISHED_MODEL

if TYPE_CHECKING:
    from icurisk.models.recipes.recipe import Recipe
    from icurisk.models.risk_model import RiskModel


def describe_model(recipe: "Recipe", settings: Mapping[str, Any], data: Dataset) -> dict[str, Any]:
    features = [column for column in data.features.columns if not column.helper]
    return {
        "kind": "model",
        "name": recipe.name,
        "method": recipe.method.format(**settings),
        "settings": dict(settings),
        "learnt": recipe.name != PUBLISHED_MODEL,
        "calibrated": recipe.calibrate,
        "feature_set": data.feature_set.name,
        "day_one": data.feature_set.day_one,
        "hours": None if data.cohort.layout == "table" else data.hours,
        "features": len(features),
        "variables": list(dict.fromkeys(column.variable for column in features)),
    }


def describe_column(name: str) -> dict[str, Any]:
    return {"kind": "column", "name": name}


def simulation_notices(model: "RiskModel", data: Dataset) -> list[str]:
    """What a model owes to simulated stays. Simulated data has its own notice, which covers it."""
    if data.cohort.simulated:
        return []
    if model.training["simulated"] and model.learnt:
        return ["The model was trained on simulated data: its risks describe no real patient."]
    if any(update["simulated"] for update in model.recalibrations):
        return ["The model was recalibrated on simulated data: its risks describe no real patient."]
    if model.training["simulated"]:
        return ["The model's equation is as published, but its threshold is from simulated data."]
    return []
