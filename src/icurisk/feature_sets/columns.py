"""What a feature set is asked for, and what it gives: a matrix of numbers with named columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.findings import Finding
from icurisk.spec import ReadingOptions
from icurisk.stored import stored

MIN_MISSING = 10
"""With fewer missing values than this, a column's missingness gets no effect of its own."""
_MOST_LEVELS = 100
"""Of a category's levels, only so many of the most common get an effect of their own."""


@stored("column")
@dataclass(frozen=True)
class Column:
    name: str
    variable: str
    """The clinical variable that the column describes, by which reports group columns."""
    levels: tuple[str, ...] | None = None
    """For a category, its names. The matrix holds their positions."""
    helper: bool = False
    """An input to preprocessing or to a report, but not a predictor."""


@dataclass(frozen=True)
class Request:
    hours: float
    """The window. It has no meaning for a table."""
    spec: ReadingOptions
    inputs: tuple[str, ...] | None = None
    """A fitted model's `Features.inputs`. Given these, a set chooses nothing from the cohort."""
    columns: tuple[Column, ...] | None = None
    """A fitted model's columns, for a set that must refuse data which cannot fill them."""


@dataclass(frozen=True)
class Features:
    values: Floats
    """A row for each stay; NaN is missing. Nothing in it is learnt from other stays."""
    columns: tuple[Column, ...]
    inputs: tuple[str, ...] = ()
    """The event variables that were read."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Values that cleaning removed, by reason."""
    remarks: tuple[Finding, ...] = ()
    """What a report on these features must mention."""
    unrecorded: frozenset[str] = frozenset()
    """Columns that the set defines, but omits because this source cannot record them."""
    unusable: dict[str, Bools] = field(default_factory=dict)
    """Stays that the set cannot describe, marked by reason. `build_dataset` leaves them out."""


def category(name: str, labels: pl.Series) -> tuple[Column, Floats]:
    """A categorical column and its values, with the most common level first as the reference."""
    counts = dict(labels.drop_nulls().alias("level").value_counts().iter_rows())
    levels = tuple(sorted(counts, key=lambda level: (-counts[level], level)))
    codes = labels.cast(pl.String).cast(pl.Enum(levels)).to_physical().cast(pl.Float64)
    return Column(name, name, levels), codes.to_numpy()


def common_levels(codes: Floats) -> Floats:
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    common: Floats = levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    # A column with no value at all still needs a column, which stays missing.
    return common if len(common) else np.zeros(1, dtype=codes.dtype)


def one_hot(codes: Floats, levels: Floats, unknown: Floats | np.float32) -> Floats:
    """A 0/1 column for each level. A row whose code is missing or new gets `unknown`."""
    matches = codes[:, None] == levels
    return np.where(matches.any(axis=1, keepdims=True), matches, unknown)


def labels_of(column: Column, values: Floats) -> pl.Series:
    """A column as users read it: null where missing, and a category's names for its codes."""
    numbers = pl.Series(column.name, values, nan_to_null=True)
    if column.levels is None:
        return numbers
    return pl.Series(column.name, column.levels, pl.String).gather(numbers.cast(pl.UInt32))


def stack(columns: Sequence[tuple[Column, Floats]]) -> tuple[Floats, tuple[Column, ...]]:
    """The `values` and `columns` of `Features`, from one column at a time."""
    return np.column_stack([v for _, v in columns]), tuple(column for column, _ in columns)
