"""Papoila et al. (2013): SAPS II, logistic regression, additive models and networks compared."""

from icurisk.studies.papoila.protocol import reproduce_papoila

__all__ = ["reproduce_papoila"]
