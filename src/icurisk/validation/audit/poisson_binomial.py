"""The exact distribution of the number of deaths among stays of unequal risk, for many groups.

The distribution is the inverse Fourier transform of the product of the stays' characteristic
functions. All but 1e-13 of it lies in a window about 16 SDs wide, and at that width only the first
few dozen frequencies are above 1e-13, so the work is linear in the number of stays.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from icurisk.arrays import Bools, Floats, Ints

NEGLIGIBLE = 1e-13

_LOG_NEGLIGIBLE = -np.log(NEGLIGIBLE)
# A risk of exactly 0 or 1 has no odds to multiply.
_MIN_RISK = 1e-9
_BLOCK = 16
_MAX_STEPS = 200


class _Window(NamedTuple):
    groups: Ints
    counts: Ints
    """Groups by consecutive numbers of deaths."""
    probabilities: Floats


class DeathCounts:
    """`group` numbers each stay's group from 0, with none empty.

    A `shift` is added to the log odds of every stay, or holds one such number for each group.
    """

    def __init__(self, risks: Floats, group: Ints) -> None:
        self.stays = np.bincount(group)
        self._blocks = -(-self.stays // _BLOCK)
        self._first_block = np.cumsum(self._blocks) - self._blocks
        padding = self._first_block * _BLOCK - (np.cumsum(self.stays) - self.stays)
        bounded = risks.clip(_MIN_RISK, 1 - _MIN_RISK)[np.argsort(group, kind="stable")]
        # Each group fills whole blocks, padded with stays that cannot die.
        odds = np.zeros(self._blocks.sum() * _BLOCK)
        odds[np.arange(len(risks)) + np.repeat(padding, self.stays)] = bounded / (1 - bounded)
        self._odds = np.ascontiguousarray(odds.reshape(-1, _BLOCK).T)

    def moments(self, shift: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Each group's mean and variance."""
        return self._moments(*self._probabilities(shift))

    def control_limits(self, deaths: Ints, tails: Sequence[float]) -> tuple[Floats, Floats, Floats]:
        """The two-sided p-value of each group's `deaths`, and low and high limits for each tail.

        A count at or beyond a limit has at most that tail's probability. The limits are
        interpolated between whole counts, which moves no count across them.
        """
        p = np.empty(len(deaths))
        low, high = np.empty((2, len(tails), len(deaths)))
        for groups, counts, probabilities in self._windows(0.0):
            observed = deaths[groups, None]
            sides = (
                (probabilities * (counts <= observed)).sum(1),
                (probabilities * (counts >= observed)).sum(1),
            )
            p[groups] = 2 * np.minimum(*sides)
            for index, tail in enumerate(tails):
                low[index, groups] = counts[:, 0] + _interpolated_quantile(probabilities, tail)
                high[index, groups] = counts[:, -1] - _interpolated_quantile(
                    probabilities[:, ::-1], tail
                )
        return p.clip(10 * NEGLIGIBLE, 1), low, high

    def confidence_limits(self, deaths: Ints, tail: float = 0.025) -> tuple[Floats, Floats]:
        """Exact limits for each group's true mean, if its odds are a multiple of those given.

        As in Clopper and Pearson's interval, to which this reduces for equal risks, a limit is
        the mean at which a count at least as extreme as `deaths` has the probability `tail`.
        """
        none, every = deaths == 0, deaths == self.stays
        low = self._limit(np.maximum(deaths, 1), tail, side=1)
        high = self._limit(np.minimum(deaths, self.stays - 1), tail, side=-1)
        return np.where(none, 0, low), np.where(every, self.stays, high)

    def _limit(self, deaths: Ints, tail: float, side: int) -> Floats:
        # The distribution is computed once, near the limit. From there, a further shift of the
        # log odds only reweights it, by exp(shift * count).
        shift = self._normal_limit(deaths, tail, side)
        mean = np.empty(len(deaths))
        for groups, counts, probabilities in self._windows(shift):
            excess = counts - deaths[groups, None]
            mean[groups] = deaths[groups] + _reweighted_mean(excess, probabilities, side, tail)
        return mean

    def _normal_limit(self, deaths: Ints, tail: float, side: int) -> Floats:
        z = -ndtri(tail)
        shift = np.zeros(len(deaths))
        for _ in range(_MAX_STEPS):
            mean, variance = self.moments(shift)
            spread = np.sqrt(variance)
            gap = deaths - side / 2 - (mean + side * z * spread)
            if (np.abs(gap) < 0.1 * spread).all():
                break
            # The SD changes by at most half itself for a unit of shift, so this never overshoots.
            shift += (gap / (variance + z * spread / 2)).clip(-1, 1)
        return shift

    def _probabilities(self, shift: Floats | float) -> tuple[Floats, Floats]:
        """Of dying and of surviving, each free of cancellation."""
        dying = self._odds * np.repeat(np.exp(shift) * np.ones(len(self.stays)), self._blocks)
        surviving = 1 / (1 + dying)
        dying *= surviving
        return dying, surviving

    def _moments(self, dying: Floats, surviving: Floats) -> tuple[Floats, Floats]:
        by_block = dying.sum(axis=0), np.einsum("ij,ij->j", dying, surviving)
        mean, variance = np.add.reduceat(by_block, self._first_block, axis=1)
        return mean, variance

    def _windows(self, shift: Floats | float) -> Iterator[_Window]:
        """The distributions, with groups of similar variance together."""
        dying, surviving = self._probabilities(shift)
        mean, variance = self._moments(dying, surviving)
        polynomials = np.zeros((_BLOCK + 1, dying.shape[1]))
        polynomials[0] = 1
        for stay in range(_BLOCK):
            one_more = polynomials[: stay + 1] * dying[stay]
            polynomials[: stay + 1] *= surviving[stay]
            polynomials[1 : stay + 2] += one_more
        third = _LOG_NEGLIGIBLE / 3
        half_width = third + np.sqrt(third**2 + 2 * _LOG_NEGLIGIBLE * variance)  # Bernstein's bound
        first = np.floor(mean - half_width).clip(0).astype(np.int64)
        needed = np.minimum(np.ceil(mean + half_width), self.stays) - first + 1
        widths = (2 ** np.ceil(np.log2(needed))).astype(np.int64)
        for width in np.unique(widths).tolist():
            chosen: Bools = widths == width
            angles = 2 * np.pi * np.arange(width // 2 + 1) / width
            # The transform's modulus is at most exp(-variance * (1 - cos(angle))).
            angles = angles[variance[chosen].min() * (1 - np.cos(angles)) < _LOG_NEGLIGIBLE + 5]
            powers = np.exp(-1j * np.outer(np.arange(_BLOCK + 1), angles))
            by_block = polynomials[:, np.repeat(chosen, self._blocks)].T @ powers.view(float)
            starts = np.cumsum(self._blocks[chosen]) - self._blocks[chosen]
            transform = np.multiply.reduceat(by_block.view(complex), starts)
            counts = first[chosen, None] + np.arange(width)
            probabilities = np.take_along_axis(
                np.fft.irfft(transform, width), counts % width, axis=1
            )
            probabilities[probabilities < NEGLIGIBLE] = 0
            yield _Window(np.flatnonzero(chosen), counts, probabilities)


def _interpolated_quantile(probabilities: Floats, tail: float) -> Floats:
    """The position in each row at which its running total, joined by lines, equals `tail`."""
    running = probabilities.cumsum(axis=1)
    rows, beyond = np.arange(len(probabilities)), (running > tail).argmax(axis=1)
    position: Floats = (
        beyond.astype(float) - (running[rows, beyond] - tail) / probabilities[rows, beyond]
    )
    return position


def _reweighted_mean(excess: Ints, probabilities: Floats, side: int, tail: float) -> Floats:
    """Each row's mean excess, tilted so that `side * excess >= 0` has probability `tail`."""
    excess = np.where(probabilities > 0, excess, 0)
    extreme = side * excess >= 0
    shift = np.zeros((len(probabilities), 1))
    for _ in range(_MAX_STEPS):
        weights = probabilities * np.exp(shift * excess)
        weights /= weights.sum(axis=1, keepdims=True)
        mean: Floats = (weights * excess).sum(axis=1)
        in_tail = (weights * extreme).sum(axis=1)
        gap = np.log(tail / in_tail)
        if np.abs(gap).max() < 1e-9:
            break
        slope = (weights * extreme * excess).sum(axis=1) / in_tail - mean
        shift[:, 0] += gap / slope
    return mean
