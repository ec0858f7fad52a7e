"""The paper's imputation: a sex's mean for descriptors, a normal draw for an absent series."""

from typing import Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator, TransformerMixin

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.steinmeyer.summaries import CLEARANCE, CLEARANCE_PER_KG
from icurisk.stored import Stored, stored

_MEAN_IMPUTED = ("Age", "Gender", "ICUType", "Height", "Weight")
# These seed a stay's draws: they tell stays apart, and no change of unit alters them.
_SEED_COLUMNS = ("Age", "Gender", "HR_mean", "HR_last", "GCS_mean")
_FEMALE, _MALE, _EITHER = range(3)
# With fewer values than this, a sex uses the distribution of both sexes.
_MIN_VALUES_PER_SEX = 10


@stored("steinmeyer_imputer")
class PaperImputer(TransformerMixin, BaseEstimator):
    """Fills what is missing from the training stays of the same sex, and drops helper columns.

    An absent series gets one reading, which is then its mean, minimum, last value and so on. The
    draw is seeded by the stay's own features, so that it is the same in any batch.
    """

    random_state: Stored[int]
    sex_column_: Stored[int]
    weight_column_: Stored[int]
    seed_columns_: Stored[list[int]]
    per_kg_columns_: Stored[dict[int, int]]
    kept_: Stored[Ints]
    drawn_: Stored[Bools]
    source_: Stored[Ints]
    mean_: Stored[Floats]
    deviation_: Stored[Floats]
    low_: Stored[Floats]
    high_: Stored[Floats]

    def __init__(self, columns: tuple[Column, ...], random_state: int = 0) -> None:
        self.columns = columns
        self.random_state = random_state

    def fit(self, values: Floats, died: object = None) -> Self:
        position = {column.name: index for index, column in enumerate(self.columns)}
        self.sex_column_, self.weight_column_ = position["Gender"], position["AdmissionWeight"]
        self.seed_columns_ = [position[name] for name in _SEED_COLUMNS if name in position]
        self.per_kg_columns_ = {
            position[column.name.replace(CLEARANCE_PER_KG, CLEARANCE)]: position[column.name]
            for column in self.columns
            if column.helper
        }
        self.kept_ = np.flatnonzero([not column.helper for column in self.columns])
        self.drawn_ = np.array([column.variable not in _MEAN_IMPUTED for column in self.columns])
        # Every statistic of an absent series takes the draw of the series' mean.
        self.source_ = np.array(
            [
                position.get(f"{column.variable}_mean", index) if drawn else index
                for index, (column, drawn) in enumerate(zip(self.columns, self.drawn_, strict=True))
            ]
        )

        known = np.ma.masked_invalid(values)
        sex = self._sex(values)
        groups = [known[sex == _FEMALE], known[sex == _MALE], known]
        enough = np.array([group.count(axis=0) >= _MIN_VALUES_PER_SEX for group in groups])
        mean, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        self.mean_ = np.where(enough, [group.mean(axis=0).filled(0) for group in groups], mean)
        self.deviation_ = np.where(enough, [g.std(axis=0).filled(0) for g in groups], deviation)
        self.low_, self.high_ = known.min(axis=0).filled(0), known.max(axis=0).filled(0)
        return self

    def transform(self, values: Floats) -> Floats:
        filled = np.array(values, dtype=float)
        sex = self._sex(values)
        for column, per_kg in self.per_kg_columns_.items():
            no_weight = np.isnan(filled[:, column])
            weight = self.mean_[sex[no_weight], self.weight_column_]
            filled[no_weight, column] = filled[no_weight, per_kg] * weight

        rows, columns = np.nonzero(np.isnan(filled))
        source = self.source_[columns]
        draws = _normal_draws(self._seeds(values)[rows], source) * self.drawn_[columns]
        guess = self.mean_[sex[rows], source] + self.deviation_[sex[rows], source] * draws
        filled[rows, columns] = np.clip(guess, self.low_[source], self.high_[source])
        return filled[:, self.kept_]

    def _sex(self, values: Floats) -> Ints:
        gender = values[:, self.sex_column_]
        return np.select([gender == 0, gender == 1], [_FEMALE, _MALE], _EITHER)

    def _seeds(self, values: Floats) -> Ints:
        seeds: Ints = np.full(len(values), self.random_state, dtype=np.uint64)
        for column in np.nan_to_num(values[:, self.seed_columns_], nan=-1).T:
            seeds = _splitmix64(seeds ^ column.astype(np.float32).view(np.uint32))
        return seeds


def _normal_draws(seeds: Ints, columns: Ints) -> Floats:
    bits = _splitmix64(seeds ^ _splitmix64(columns.astype(np.uint64))) >> np.uint64(12)
    draws: Floats = ndtri((bits + 0.5) / 2**52)
    return draws


def _splitmix64(state: Ints) -> Ints:
    """SplitMix64. NumPy's generators take one seed at a time, and here each stay has its own."""
    mixed = state.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(multiplier)
    finished: Ints = mixed ^ (mixed >> np.uint64(31))
    return finished
