"""What a fit says about each term: its function, uncertainty, degrees of freedom and test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from icurisk.arrays import Floats
from icurisk.models.gam.basis import Block, Term
from icurisk.models.gam.solver import Fit
from icurisk.stored import stored

Test = tuple[float, float, float]
"""A chi-square, its degrees of freedom and its p-value."""

# A penalty that only keeps collinear columns solvable.
_TINY_PENALTY = 1e-4
_MIDPOINTS, _ANGLES = ((np.arange(count) + 0.5) / count for count in (24, 8))


@stored("effect")
@dataclass(frozen=True)
class Effect:
    """A fitted term. Its function is in log odds, and averages 0 over the measured training rows.

    Only each term's own covariance is kept: the whole matrix would give away the row of a patient
    who is alone at some level.
    """

    term: Term
    at_nodes: Floats
    covariance: Floats
    if_missing: float
    if_missing_error: float
    """NaN where a missing value has no effect of its own, and counts as average."""
    edf: float
    """Effective degrees of freedom, without the missing value's."""
    chi_square: float
    test_df: float
    p_value: float
    """Of the test that the function is 0. NaN where there is none, as under separation."""
    separated: bool

    def log_odds(self, values: Floats) -> Floats:
        function = self.term.interpolate(values, self.at_nodes[:, None])[:, 0]
        return np.where(np.isnan(values), self.if_missing, function)

    def standard_error(self, values: Floats) -> Floats:
        cardinal = self.term.interpolate(values, np.eye(len(self.at_nodes)))
        variance = np.maximum((cardinal @ self.covariance * cardinal).sum(axis=1), 0.0)
        return np.where(np.isnan(values), self.if_missing_error, np.sqrt(variance))

    def contrasts(self) -> tuple[Floats, Floats]:
        """Log odds ratios and their errors: a line's per unit, or each level's against the first.

        A column that is collinear with earlier ones has 0, with an error of NaN.
        """
        term = self.term
        unit = term.nodes[1] - term.nodes[0] if term.kind == "linear" else 1.0
        contrast = np.eye(len(term.nodes))[1:] / unit
        contrast[:, :1] = -1 / unit
        variance = (contrast @ self.covariance * contrast).sum(axis=1)
        return contrast @ self.at_nodes, np.sqrt(np.where(variance > 0, variance, np.nan))


def effects_of(fit: Fit, blocks: list[Block], shrunk: bool) -> tuple[list[Effect], float]:
    """Each term's effect, and the effective degrees of freedom of the whole model."""
    edf: Floats = ~fit.aliased - np.diag(fit.covariance) * fit.penalties
    tests = _tests(_unshrunk(fit, blocks) if shrunk else fit, blocks)
    effects = []
    for block, test in zip(blocks, tests, strict=True):
        columns, flag = block.columns, block.flag
        coefficients, covariance = fit.coefficients[columns], fit.covariance[columns, columns]
        flagged = flag is not None
        effects.append(
            Effect(
                block.term,
                block.shapes @ coefficients,
                block.shapes @ covariance @ block.shapes.T,
                fit.coefficients[flag].item() if flagged else 0.0,
                fit.covariance[flag, flag].item() ** 0.5 if flagged else np.nan,
                float(edf[columns].sum()),
                *test,
                separated=bool(fit.separated[columns.start : columns.stop + flagged].any()),
            )
        )
    return effects, float(edf.sum())


def _unshrunk(fit: Fit, blocks: list[Block]) -> Fit:
    """The fit with its lines and categories unpenalised, at the same weights.

    A penalty that can remove a term is chosen by the very evidence that a test would weigh, and a
    test under it calls noise significant too often.
    """
    penalties = fit.penalties.copy()
    for block in blocks:
        penalties[block.linear] = _TINY_PENALTY
    covariance = np.linalg.inv(fit.information + np.diag(penalties))
    target = fit.information @ fit.coefficients + fit.penalties * fit.coefficients
    return replace(
        fit, coefficients=covariance @ target, covariance=covariance, penalties=penalties
    )


def _tests(fit: Fit, blocks: list[Block]) -> Iterator[Test]:
    shrinkage = fit.covariance * fit.penalties
    # The diagonal of 2F - FF, for F the matrix that takes unpenalised coefficients to penalised.
    ranks = ~fit.aliased - (shrinkage * shrinkage.T).sum(axis=1)
    for block in blocks:
        own = block.columns
        if fit.aliased[own].all() or fit.separated[own].any():
            yield np.nan, np.nan, np.nan
        else:
            rank = float(np.clip(ranks[own].sum().round(6), 1, block.term.width))
            matrices = fit.covariance[own, own], fit.information[own, own]
            yield penalised_wald_test(fit.coefficients[own], *matrices, rank)


def penalised_wald_test(
    coefficients: Floats, covariance: Floats, information: Floats, rank: float
) -> Test:
    """On the `rank` most uncertain directions of the fitted values (Wood, 2013, as in mgcv).

    A fractional rank mixes the last two directions. Their relative sign is arbitrary, so the
    p-value is the mean over both signs.
    """
    sizes, axes = np.linalg.eigh(information)
    root = axes.T * np.sqrt(np.maximum(sizes, 0))[:, None]
    variances, directions = np.linalg.eigh(root @ covariance @ root.T)
    scores = (root @ coefficients @ directions / np.sqrt(np.maximum(variances, 1e-100)))[::-1]
    whole, fraction = int(rank), rank % 1
    statistic = float(np.sum(scores[:whole] ** 2))
    if not fraction:
        return statistic, rank, float(chdtrc(whole, statistic))
    statistic += fraction * float(scores[whole]) ** 2
    cross = np.sqrt(2 * fraction * (1 - fraction)) * scores[whole - 1] * scores[whole]

    # The null distribution is a sum of chi-squares, all but two of weight 1. That is one
    # chi-square times a factor set by the last two's share of the length, and by their angle.
    share = 1 - _MIDPOINTS[:, None] ** (2 / (whole - 1)) if whole > 1 else np.ones((1, 1))
    weight = (1 + fraction + np.sqrt(1 - fraction**2) * np.cos(np.pi * _ANGLES)) / 2
    either = np.abs([statistic - cross, statistic + cross])[:, None, None]
    return statistic, rank, float(chdtrc(whole + 1, either / (1 - share + share * weight)).mean())
