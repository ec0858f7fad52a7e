"""Each distinct name and unit of a stream is a `Kind`, which is numbered and interpreted once."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from icurisk.errors import InputError
from icurisk.sources.engine.stream import Stream

Arrays = dict[str, NDArray[Any]]

MAX_VARIABLES = 10_000
FLAGS = ("abnormal", "untestable")
"""Held as 0 for null, 1 for false and 2 for true."""

_MAX_KINDS = 2**16 - 1
# Units are checked on every value of a rare kind, and on an even sample of a common one.
_EARLY_VALUES, _SAMPLE_STEP, _ENOUGH_SAMPLED = 8192, 61, 120
_NEEDED = {
    "stay": "events of unknown stays",
    "hours": "events without a time",
    "variable": "events without a variable",
}


@dataclass
class Kind:
    stream: Stream
    name: str
    unit: str | None
    first_row: int | None
    values: int = 0
    blanks: int = 0
    sample: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.Float64))


class Kinds:
    def __init__(self, until_hours: float | None) -> None:
        self._until_hours = until_hours
        self._kinds: list[Kind] = []
        self._numbers = defaultdict[int, dict[tuple[str, str | None], int]](dict)
        self._names = defaultdict[int, set[str]](set)
        self._values, self._blanks = np.zeros((2, _MAX_KINDS), np.int64)
        self._early: list[pl.DataFrame] = []
        self._even: list[pl.DataFrame] = []

    def coded(self, stream: Stream, batch: pl.DataFrame, unread: Counter[str]) -> Arrays:
        """The batch's usable events, with the number of their `kind` for their name and unit."""
        for column, reason in _NEEDED.items():
            if count := batch[column].null_count():
                unread[reason] += count
                batch = batch.drop_nulls(column)
        if (
            self._until_hours is not None
            and not (early := batch["hours"] <= self._until_hours).all()
        ):
            batch = batch.filter(early)
        arrays: Arrays = {
            "stay": batch["stay"].cast(pl.UInt32).to_numpy(),
            "hours": batch["hours"].cast(pl.Float64).to_numpy(),
            "kind": self._numbered(stream, batch),
            "value": batch["value"].cast(pl.Float64).to_numpy(),
        }
        for flag in FLAGS:
            if flag in batch and batch[flag].count():
                arrays[flag] = (batch[flag].cast(pl.UInt8) + 1).fill_null(0).to_numpy()
        if not (present := np.isfinite(arrays["value"])).all():
            self._blanks += np.bincount(arrays["kind"][~present], minlength=_MAX_KINDS)
            arrays = {name: array[present] for name, array in arrays.items()}
        counts = np.bincount(arrays["kind"], minlength=_MAX_KINDS)
        if stream.units != "standard":
            self._sample(arrays, (self._values < _EARLY_VALUES) & (counts > 0))
        self._values += counts
        return arrays

    def found(self) -> list[Kind]:
        """Every kind, at its number, with its counts and a sample of its values."""
        early, even = (
            pl.concat(frames).partition_by("kind", as_dict=True) if frames else {}
            for frames in (self._early, self._even)
        )
        for number, kind in enumerate(self._kinds):
            kind.values, kind.blanks = int(self._values[number]), int(self._blanks[number])
            spread = even.get((number,), pl.DataFrame())
            if (key := (number,)) in early:
                kind.sample = (spread if spread.height >= _ENOUGH_SAMPLED else early[key])["value"]
        return self._kinds

    def _sample(self, arrays: Arrays, rare: NDArray[np.bool_]) -> None:
        def at(rows: Any) -> pl.DataFrame:
            return pl.DataFrame({name: arrays[name][rows] for name in ("kind", "value")})

        self._even.append(at(np.arange(0, len(arrays["kind"]), _SAMPLE_STEP)))
        if rare.any():
            self._early.append(at(rare.take(arrays["kind"])))

    def _numbered(self, stream: Stream, batch: pl.DataFrame) -> NDArray[np.uint16]:
        pair = _codes(batch["variable"])
        units = batch["unit"] if "unit" in batch and stream.units != "standard" else None
        if units is not None:
            unit = (_codes(units) + 1).fill_null(0).to_numpy()
            width = int(unit.max(initial=0)) + 1
            # The narrowest type that holds every pair is also the quickest.
            kind = np.min_scalar_type((int(pair.to_numpy().max(initial=0)) + 1) * width)
            pair = pl.Series(pair.to_numpy().astype(kind) * width + unit.astype(kind))
        first = pair.arg_unique()
        numbers, names = self._numbers[id(stream)], self._names[id(stream)]
        absent = [None] * len(first)
        found = []
        for name, unit_name, row in zip(
            batch["variable"][first],
            absent if units is None else units[first],
            batch["row"][first] if "row" in batch else absent,
            strict=True,
        ):
            if (name, unit_name) not in numbers:
                names.add(name)
                if len(names) > MAX_VARIABLES or len(self._kinds) == _MAX_KINDS:
                    raise InputError(
                        f"{stream.name}: holds too many different names or units; the limit is "
                        f"{MAX_VARIABLES:,} names. Check that their columns are the right ones, "
                        "or export fewer."
                    )
                numbers[name, unit_name] = len(self._kinds)
                self._kinds.append(Kind(stream, name, unit_name, row))
            found.append(numbers[name, unit_name])
        pairs, distinct = pair.to_numpy(), pair[first].to_numpy()
        lookup = np.zeros(int(distinct.max(initial=0)) + 1, np.uint16)
        lookup[distinct] = found
        return lookup.take(pairs)


def _codes(labels: pl.Series) -> pl.Series:
    if not isinstance(labels.dtype, pl.Categorical | pl.Enum):
        labels = labels.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    return labels.to_physical().cast(pl.UInt32)
