"""The 27 engineered features of section V-F: five counts, 19 chapters and three death rates."""

from typing import Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from icurisk.arrays import Floats, Ints
from icurisk.stored import stored

CHAPTER_VARIABLE = "Diagnoses"
ENGINEERED_VARIABLES = ("History", "EventCounts", CHAPTER_VARIABLE)
RATE_NAMES = ("ChapterMortality_min", "ChapterMortality_mean", "ChapterMortality_max")


@stored
class ChapterMortality(TransformerMixin, BaseEstimator):
    """Appends the least, mean and greatest training death rate of a stay's diagnosis chapters.

    `chapters` are the positions of the flags. A stay with no chapter, and a chapter with no
    training stay, take the overall rate.
    """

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
