"""The events of a large source, which stay on disk until some of its stays are asked for."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from icurisk.arrays import Ints
lazy from icurisk.parallel import pipelined

type Chooser = Callable[[pl.DataFrame], pl.DataFrame]
"""Keeps some events, by their `stay` and `hours` alone."""


@dataclass(frozen=True)
class Partition:
    """All the events of some stays."""

    load: Callable[[Chooser], pl.DataFrame]
    """Gives the events that are chosen. The others are not even decoded."""
    events: int
    stays: int

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine has no access to this one's file, so the events themselves are sent."""
        return Partition, (self.load(pl.DataFrame.clone).pipe, self.events, self.stays)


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
        whole = Partition(events.pipe, events.height, stays)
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

    def frames(self, jobs: int | None = 1) -> Iterator[pl.DataFrame]:
        """The events of the cohort's stays, a partition at a time."""

        def load(index: int) -> pl.DataFrame:
            rows = np.flatnonzero(self.part == index)
            choose = partial(renumbered, old=self.number[rows], new=rows, until=self.until_hours)
            return self.parts[index].load(choose)

        return pipelined(load, np.unique(self.part), jobs)


def renumbered(frame: pl.DataFrame, old: Ints, new: Ints, until: float = math.inf) -> pl.DataFrame:
    """The rows of the stays `old`, which become the stays `new`, up to the hour `until`."""
    if not len(old):
        return frame.clear()
    # A range is far cheaper to test than membership, and a batch of stays is nearly one.
    stays: Any = frame["stay"]
    first, last = stays.min() or 0, stays.max() or 0
    if np.ptp(old) < (last - first) / 2:
        frame = frame.filter(stays.is_between(old.min(), old.max()))
    end = int(max(old.max(), last)) + 1
    wanted, position = np.zeros(end, bool), np.zeros(end, np.uint32)
    wanted[old], position[old] = True, new
    kept = pl.Series(wanted.take(frame["stay"].to_numpy()))
    frame = frame.filter(kept if until == math.inf else kept & (frame["hours"] <= until))
    return frame.with_columns(stay=pl.Series(position.take(frame["stay"].to_numpy())))
