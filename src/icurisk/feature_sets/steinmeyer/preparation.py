"""The paper's learnt steps in order: imputation, chapter death rates, scaling and selection."""

from typing import Any

from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.scaling import MinMaxScaling
from icurisk.feature_sets.selection import FeatureSelector
from icurisk.feature_sets.steinmeyer.engineered import (
    CHAPTER_VARIABLE,
    RATE_NAMES,
    ChapterMortality,
)
from icurisk.feature_sets.steinmeyer.imputation import PaperImputer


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
