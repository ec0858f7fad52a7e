"""pandas and Polars frames with text and categorical columns, as frames of numbers."""

import warnings
from collections import Counter
from collections.abc import Container, Hashable, Mapping
from typing import Any, SupportsFloat

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.errors import InputError, listing

Levels = tuple[Hashable, ...]
"""A category's values. Each one's position is its code."""


def find_categories(frame: Any, named: Container[int]) -> dict[int, Levels]:
    """The levels of each text or categorical column, the most common first, as in `train`.

    Text that is mostly numbers is a category only at the `named` positions.
    """
    categories = {}
    for position, column in enumerate(nw.from_native(frame, eager_only=True).iter_columns()):
        if column.dtype.is_numeric():
            continue
        values = column.drop_nulls().to_list()
        text = pl.Series([value for value in values if isinstance(value, str)], dtype=pl.String)
        if column.dtype not in (nw.Categorical, nw.Enum):
            if text.is_empty():
                continue
            numbers = text.str.replace(",", ".").str.strip_chars().cast(float, strict=False).count()
            if position not in named and len(text) - numbers < len(values) / 2:
                raise InputError(
                    f"'{column.name}' is a text column, but most of its values are numbers. "
                    "Convert it to numbers, or to a categorical type."
                )
        counts = Counter(values)
        categories[position] = tuple(sorted(counts, key=lambda level: (-counts[level], str(level))))
    return categories


def as_numbers(frame: Any, categories: Mapping[int, Levels]) -> Any:
    """The frame with codes for its categories, and NaN for their missing values."""
    table = nw.from_native(frame, eager_only=True)
    converted = []
    for position, (name, dtype) in enumerate(table.schema.items()):
        if position in categories or not dtype.is_numeric():
            column = table.get_column(name)
            numbers = np.full(len(column), np.nan)
            present = column.drop_nulls().to_list()
            numbers[~column.is_null().to_numpy()] = codes_of(
                name, present, categories.get(position)
            )
            converted.append(column.from_numpy(name, numbers, backend=table.implementation))
    return table.with_columns(converted).to_native()


def codes_of(name: str, values: list[Any], levels: Levels | None) -> Floats:
    """A category's codes, with NaN for a new level. Without `levels`, the values are numbers."""
    if levels is None:
        for value in values:
            if not isinstance(value, SupportsFloat):
                raise InputError(f"'{name}' must hold numbers, but it holds {value!r}.")
        return np.array(values, dtype=float)
    code = {level: float(position) for position, level in enumerate(levels)}
    # Only NaN differs from itself, and it is a missing value.
    if new := [
        value for value in set(values) - code.keys() if value is not None and value == value
    ]:
        if levels and all(isinstance(value, str) != isinstance(levels[0], str) for value in new):
            raise InputError(
                f"'{name}' holds {new[0]!r}, but in training it held values such as "
                f"{levels[0]!r}. Give the column the same type as in training."
            )
        warnings.warn(
            f"'{name}' has levels that were not in training, and they count as missing: "
            f"{listing(sorted(map(str, new)))}.",
            stacklevel=2,
        )
    return np.array([code.get(value, np.nan) for value in values])
