"""What a report holds of a model that others can work out for themselves."""

from typing import TypedDict

from icurisk.feature_sets.dataset import Dataset
from icurisk.models.equation.extraction import Equation, equation_of
from icurisk.models.equation.nomogram import Nomogram, nomogram_of
from icurisk.models.risk_model import RiskModel


class FullModel(TypedDict):
    equation: Equation
    nomogram: Nomogram | None


def full_model(model: RiskModel, data: Dataset) -> FullModel | None:
    equation = equation_of(model, data)
    return None if equation is None else {"equation": equation, "nomogram": nomogram_of(equation)}
