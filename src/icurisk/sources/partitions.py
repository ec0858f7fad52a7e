"""The events of a large source, which stay on disk until some of its stays are asked for."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from icurisk.arrays import Ints


@dataclass(frozen=True)
class Partition:
    """All the events of some stays."""

    load: Callable[[], pl.DataFrame]
    events: int
    stays: int

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine has no access to this one's file, so the events themselves are sent."""
        return Partition, (self.load().clone, self.events, self.stays)


@dataclass(frozen=True, eq=False)
class Partitions:
    parts: tuple[Partition, ...]
    part: Ints
    """For each stay of the cohort, the one of `parts` that holds it."""
    number: Ints
    """For each stay of the cohort, its `stay` in that part."""
    until_hours: float = math.inf

    @classmethod
    def of(cls, events: pl.DataFrame | Self, stays: int) -> Self:
        if not isinstance(events, pl.DataFrame):
            return events
        whole = Partition(lambda: events, events.height, stays)
        return cls((whole,), np.zeros(stays, np.int64), np.arange(stays))

    @classmethod
    def joined(cls, each: Sequence[Self]) -> Self:
        starts = np.cumsum([0] + [len(one.parts) for one in each[:-1]])
        return cls(
            tuple(part for one in each for part in one.parts),
            np.concatenate([one.part + start for one, start in zip(each, starts, strict=True)]),
            np.concatenate([one.number for one in each]),
            min(one.until_hours for one in each),
        )

    @property
    def height(self) -> int:
        """The number of events: an estimate, once stays or hours have been left out."""
        each = np.array([part.events / max(part.stays, 1) for part in self.parts])
        return round(float(each[self.part].sum()))

    def take(self, rows: Ints) -> Self:
        return replace(self, part=self.part[rows], number=self.number[rows])

    def until(self, hours: float) -> Self:
        return replace(self, until_hours=min(hours, self.until_hours))

    def frames(self) -> Iterator[pl.DataFrame]:
        """The events of the cohort's stays, a partition at a time."""
        for index in np.unique(self.part):
            rows = np.flatnonzero(self.part == index)
            events = self.parts[index].load()
            yield renumbered(events, self.number[rows], rows, pl.col("hours") <= self.until_hours)


def renumbered(frame: pl.DataFrame, old: Ints, new: Ints, *tests: pl.Expr) -> pl.DataFrame:
    """The rows of the stays `old`, which become the stays `new`, if they pass the tests."""
    if not len(old):
        return frame.clear()
    # A range is far cheaper to test than membership, and a batch of stays is nearly one.
    stays: Any = frame["stay"]
    end = int(max(old.max(), stays.max() or 0)) + 1
    if len(old) < ((stays.max() or 0) - (stays.min() or 0)) / 2:
        frame = frame.filter(stays.is_between(old.min(), old.max()))
    position = pl.Series(dtype=pl.UInt32).extend_constant(None, end).scatter(old, new)
    frame = frame.with_columns(stay=position.gather(frame["stay"]))
    return frame.filter(frame.select(pl.col("stay").is_not_null().and_(*tests)).to_series())
