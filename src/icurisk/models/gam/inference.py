"""What a fit says about each term: its function, uncertainty, degrees of freedom and test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from icurisk.arrays import Floats
from icurisk.models.gam.basis import Block, Term
from icurisk.models.gam.solver import Fit
from icurisk.stored import stored


@stored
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
    test_df: float
    statistics: tuple[float, float]
    """See `_statistics`."""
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

        A column that repeats earlier ones has 0, with an error of NaN.
        """
        term = self.term
        unit = term.nodes[1] - term.nodes[0] if term.kind == "linear" else 1.0
        contrast = np.eye(len(term.nodes))[1:] / unit
        contrast[:, :1] = -1 / unit
        variance = (contrast @ self.covariance * contrast).sum(axis=1)
        return contrast @ self.at_nodes, np.sqrt(np.where(variance > 0, variance, np.nan))

    @property
    def p_value(self) -> float:
        """Of the test that the function is 0. NaN where it does not hold, as under separation."""
        if self.test_df == 0 or self.separated:
            return np.nan
        return float(np.mean([_tail(value, self.test_df) for value in self.statistics]))


def effects_of(fit: Fit, blocks: list[Block]) -> tuple[list[Effect], float]:
    """Each term's effect, and the effective degrees of freedom of the whole model."""
    shrinkage = fit.covariance * fit.penalties
    edf = ~fit.aliased - np.diag(shrinkage)
    # The trace of 2F - FF, for F the matrix that takes unpenalised coefficients to penalised ones.
    test_df = ~fit.aliased - (shrinkage * shrinkage.T).sum(axis=1)
    effects = []
    for block in blocks:
        columns, flag = block.columns, block.flag
        coefficients, covariance = fit.coefficients[columns], fit.covariance[columns, columns]
        rank = max(round(float(test_df[columns].sum()), 6), float((~fit.aliased[columns]).any()))
        flagged = flag is not None and not fit.aliased[flag]
        effects.append(
            Effect(
                term=block.term,
                at_nodes=block.shapes @ coefficients,
                covariance=block.shapes @ covariance @ block.shapes.T,
                if_missing=fit.coefficients[flag].item() if flagged else 0.0,
                if_missing_error=fit.covariance[flag, flag].item() ** 0.5 if flagged else np.nan,
                edf=float(edf[columns].sum()),
                test_df=rank,
                statistics=_statistics(
                    coefficients, covariance, fit.information[columns, columns], rank
                ),
                separated=bool(fit.separated[columns.start : columns.stop + flagged].any()),
            )
        )
    return effects, float(edf.sum())


def _statistics(
    coefficients: Floats, covariance: Floats, information: Floats, rank: float
) -> tuple[float, float]:
    """Wald's statistic on the `rank` most uncertain directions of the fitted values.

    This is the test of Wood (2013, Biometrika 100:221). A fractional rank mixes the last two
    directions, whose relative sign is arbitrary: hence two statistics.
    """
    if rank == 0:
        return 0.0, 0.0
    sizes, axes = np.linalg.eigh(information)
    root = axes.T * np.sqrt(np.maximum(sizes, 0))[:, None]
    variances, directions = np.linalg.eigh(root @ covariance @ root.T)
    scores = (root @ coefficients @ directions / np.sqrt(np.maximum(variances, 1e-300)))[::-1]
    whole, fraction = int(rank), rank % 1
    statistic, cross = np.sum(scores[:whole] ** 2), 0.0
    if fraction:
        statistic += fraction * scores[whole] ** 2
        cross = np.sqrt(2 * fraction * (1 - fraction)) * scores[whole - 1] * scores[whole]
    return float(statistic - cross), float(statistic + cross)


def _tail(statistic: float, rank: float) -> float:
    """The chance of a larger statistic: a weighted sum of chi-squares, all but two of weight 1.

    Such a sum is one chi-square times a factor that depends on the direction alone, so the chance
    is an average over the last two components' share of the length, and over their angle.
    """
    whole, fraction = int(rank), rank % 1
    if not fraction:
        return float(chdtrc(whole, statistic))
    midpoints = (np.arange(100) + 0.5) / 100
    share = 1 - midpoints[:, None] ** (2 / (whole - 1)) if whole > 1 else 1.0
    weight = (1 + fraction + np.sqrt(1 - fraction**2) * np.cos(np.pi * midpoints)) / 2
    return float(chdtrc(whole + 1, statistic / (1 - share + share * weight)).mean())
