"""What is learnt from out-of-fold predictions: weights, calibration and the threshold."""

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.models.learners.logistic_fit import fit_lbfgs

# Half a squared unit of weight costs this much log likelihood: enough to keep separable data
# finite and near-identical learners stable, too little to move a calibration slope.
_RIDGE = 0.05
# Learners agree so closely that few stays cannot tell their weights apart. This prior, with a
# standard deviation of about 0.15 around equal weights, gives way as the stays grow in number.
_TOWARDS_EQUAL = 40.0


def blend_weights(logits: Floats, died: Ints) -> tuple[Floats, float]:
    """Non-negative weights and an intercept by maximum likelihood: for one learner, Platt's."""
    count = logits.shape[1]
    penalty = _RIDGE * np.eye(count) + _TOWARDS_EQUAL * (np.eye(count) - 1 / count)
    start = np.append(0.0, np.full(count, 1 / count))
    intercept, weights = fit_lbfgs(
        logits.astype(float), died, penalty.dot, start, non_negative=True
    )
    return weights, intercept


def log_probabilities(logit: Floats) -> Floats:
    """The columns of beta calibration (Kull et al. 2017): log p and -log(1 - p).

    They add up to the logit, so unequal weights make a curve that keeps the order of risks.
    """
    return np.column_stack([-np.logaddexp(0, -logit), np.logaddexp(0, logit)])


def balanced_threshold(risks: Floats, died: Ints) -> float:
    """The risk at which sensitivity equals precision: where alerts are as many as deaths."""
    distinct, counts = np.unique(risks, return_counts=True)
    alerts = np.cumsum(counts[::-1])[::-1]
    return float(distinct[np.argmin(np.abs(alerts - died.sum()))])
