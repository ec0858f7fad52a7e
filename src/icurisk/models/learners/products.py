"""Interactions for a linear model: the products of its columns' leading principal components."""

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator
lazy from sklearn.utils.extmath import randomized_svd

from icurisk.arrays import Floats, Ints
from icurisk.models.learners.logistic_fit import Design
from icurisk.models.learners.robust_scaling import blocks


class WithProducts:
    """Columns, then the products of each pair of components, which are never written out."""

    def __init__(self, columns: Floats, components: Floats) -> None:
        self.columns, self.components = columns, components
        self.first, self.second = np.triu_indices(components.shape[1])
        self.halved = np.where(self.first == self.second, np.float32(0.5**0.5), 1)
        self.centre = self._sums(np.ones(len(columns), np.float32)) / len(columns)

    def interactions(self, slopes: Floats) -> Floats:
        """The products' slopes, as a triangle of components by components."""
        triangle = np.zeros((self.components.shape[1],) * 2, slopes.dtype)
        triangle[self.first, self.second] = slopes[self.columns.shape[1] :] * self.halved
        return triangle

    def rows(self, rows: Ints) -> Floats:
        """These rows of the centred matrix."""
        chosen = np.ascontiguousarray(self.components[rows].T)
        products = chosen[self.first] * chosen[self.second] * self.halved[:, None]
        return (np.vstack([self.columns[rows].T, products]) - np.float32(self.centre[:, None])).T

    def centred(self) -> Design:

        return LinearOperator(
            (len(self.columns), len(self.centre)),
            matvec=lambda slopes: self._totals(slopes) - np.float32(self.centre @ slopes),
            rmatvec=lambda weights: self._sums(weights) - self.centre * weights.sum(),
            dtype=np.float32,
        )

    def _totals(self, slopes: Floats) -> Floats:
        triangle = self.interactions(slopes)
        products = [np.einsum("ij,ij->i", b @ triangle, b) for b in blocks(self.components)]
        totals: Floats = self.columns @ slopes[: self.columns.shape[1]] + np.concatenate(products)
        return totals

    def _sums(self, weights: Floats) -> Floats:
        moments, start = np.zeros((self.components.shape[1],) * 2), 0
        for block in blocks(self.components):
            moments += (block * weights[start : start + len(block), None]).T @ block
            start += len(block)
        return np.append(weights @ self.columns, moments[self.first, self.second] * self.halved)


def leading_directions(centred: Floats, count: int) -> Floats:
    if count == 0:
        return np.empty((centred.shape[1], 0), dtype=np.float32)

    directions: Floats = randomized_svd(centred, count, n_iter=3, random_state=0)[2].T
    return directions
