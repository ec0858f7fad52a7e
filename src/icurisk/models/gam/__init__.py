"""Binomial additive models with smoothness by REML, and logistic regression by the same solver."""

from icurisk.models.gam.estimator import GAM, GLM, SeparationWarning

__all__ = ["GAM", "GLM", "SeparationWarning"]
