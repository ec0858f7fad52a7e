"""The paper's learnt steps in order: imputation, chapter death rates, scaling and selection."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.scaling import MinMaxScaling
from icurisk.feature_sets.selection import FeatureSelector
from icurisk.feature_sets.steinmeyer.engineered import CHAPTER_VARIABLE
from icurisk.feature_sets.steinmeyer.imputation import PaperImputer
from icurisk.stored import Stored, stored

RATE_NAMES = ("ChapterMortality_min", "ChapterMortality_mean", "ChapterMortality_max")


@stored("chapter_mortality")
class ChapterMortality(TransformerMixin, BaseEstimator):
    """Appends the least, mean and greatest training death rate of a stay's diagnosis chapters.

    `chapters` are the positions of the flags. A stay with no chapter, and a chapter with no
    training stay, take the overall rate.
    """

    chapters: Stored[list[int]]
    overall_: Stored[float]
    rates_: Stored[Floats]

    def __init__(self, chapters: list[int]) -> None:
        self.chapters = chapters

    def fit(self, values: Floats, died: Ints) -> Self:
        flags = values[:, self.chapters] == 1
        stays = flags.sum(axis=0)
        self.overall_ = float(np.mean(died))
        deaths = flags[np.asarray(died) == 1].sum(axis=0)
        self.rates_ = np.where(stays > 0, deaths / np.maximum(stays, 1), self.overall_)
        return self

    def transform(self, values: Floats) -> Floats:
        flags = values[:, self.chapters] == 1
        rates = np.ma.array(np.broadcast_to(self.rates_, flags.shape), mask=~flags)
        summaries = (rates.min(axis=1), rates.mean(axis=1), rates.max(axis=1))
        return np.column_stack([values, *(summary.filled(self.overall_) for summary in summaries)])


def paper_steps(
    columns: tuple[Column, ...],
    selector: str = "chi2",
    count: int | str | None = 20,
    seed: int = 0,
    min_score: float | None = None,
) -> list[tuple[str, Any]]:
    """The steps of a scikit-learn pipeline for either of the paper's feature sets."""
    kept = [column for column in columns if not column.helper]
    chapters = [index for index, column in enumerate(kept) if column.variable == CHAPTER_VARIABLE]
    return [
        ("impute", PaperImputer(columns, seed)),
        *([("rates", ChapterMortality(chapters))] if chapters else []),
        ("scale", MinMaxScaling()),
        ("select", FeatureSelector(selector, count, min_score)),
    ]


def candidate_columns(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """The columns that reach the selector, in its order."""
    kept = tuple(column for column in columns if not column.helper)
    if any(column.variable == CHAPTER_VARIABLE for column in kept):
        return kept + tuple(Column(name, CHAPTER_VARIABLE) for name in RATE_NAMES)
    return kept
