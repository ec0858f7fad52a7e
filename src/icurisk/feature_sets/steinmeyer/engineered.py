"""The 27 engineered features of section V-F: five counts, 19 chapters and three death rates."""

from typing import Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import variables
from icurisk.clinical.icd import CHAPTERS, chapter_of
from icurisk.feature_sets.cleaning import outside
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.steinmeyer.summaries import NamedColumns
from icurisk.sources.cohort import Cohort
from icurisk.stored import stored

CHAPTER_VARIABLE = "Diagnoses"
ENGINEERED_VARIABLES = ("History", "EventCounts", CHAPTER_VARIABLE)
RATE_NAMES = ("ChapterMortality_min", "ChapterMortality_mean", "ChapterMortality_max")


def engineered_columns(cohort: Cohort) -> NamedColumns:
    """All but the death rates, which `ChapterMortality` learns in training."""
    stays, events = cohort.stays.height, cohort.events
    yield Column("PreviousStays", "History"), cohort.stays["earlier_stays"].to_numpy()

    # Only labs carry a flag, so anything else is judged by the dictionary's normal range.
    normal = {name: variable.normal for name, variable in variables().items() if variable.normal}
    abnormal = events["abnormal"].fill_null(outside(events, normal)).to_numpy()
    before = events["hours"].to_numpy() < 0
    counted = {
        Column("PreviousEvents", "History"): before,
        Column("AbnormalPreviousEvents", "History"): before & abnormal,
        Column("WindowEvents", "EventCounts"): ~before,
        Column("AbnormalWindowEvents", "EventCounts"): ~before & abnormal,
    }
    for column, marks in counted.items():
        yield column, np.bincount(events["stay"].to_numpy()[marks], minlength=stays).astype(float)

    flags = np.full((stays, len(CHAPTERS)), np.nan if cohort.diagnoses is None else 0.0)
    if cohort.diagnoses is not None:
        chapter = chapter_of(pl.col("code"), pl.col("icd_version"))
        coded = cohort.diagnoses.select("stay", chapter=chapter).drop_nulls()
        flags[coded["stay"].to_numpy(), coded["chapter"].to_numpy()] = 1
    for name, flag in zip(CHAPTERS, flags.T, strict=True):
        yield Column(f"ICD {name}", CHAPTER_VARIABLE), flag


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
