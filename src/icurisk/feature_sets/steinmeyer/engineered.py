"""The 27 engineered features of section V-F: five counts, 19 chapters and three death rates."""

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.clinical.icd import CHAPTERS, chapter_of
from icurisk.feature_sets.cleaning import outside
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.steinmeyer.summaries import NamedColumns
from icurisk.sources.cohort import Cohort

CHAPTER_VARIABLE = "Diagnoses"
ENGINEERED_VARIABLES = ("History", "EventCounts", CHAPTER_VARIABLE)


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
