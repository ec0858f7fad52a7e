"""The engine's two passes: streams into runs, then runs into finished partitions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from icurisk.errors import Faults, InputError, faults_are_tolerated, listing
from icurisk.parallel import pipelined
from icurisk.sources.cohort import Cohort
from icurisk.sources.engine.cache import Entry, cache_folder, scratch_file
from icurisk.sources.engine.kinds import Kinds
from icurisk.sources.engine.meanings import Meanings, interpret
from icurisk.sources.engine.packing import packed
from icurisk.sources.engine.runs import Runs
from icurisk.sources.engine.standardising import Standardiser
from icurisk.sources.engine.store import Store
from icurisk.sources.engine.stream import Stream
from icurisk.sources.event_rules import SHARED_RULES, refuse_running_totals
from icurisk.spec import ReadingOptions

Rule = Callable[[pl.DataFrame, pl.DataFrame, Counter[str]], pl.DataFrame]
"""Takes all the events of some stays, the cohort's stays, and counts of what is left out."""

# One entry of the cache serves every window up to the usual one.
_SHORTEST_WINDOW_HOURS = 48.0


def load_events(
    cohort: Cohort,
    streams: Sequence[Stream],
    options: ReadingOptions,
    until_hours: float | None = None,
    rules: Sequence[Rule] = (),
    ends_recorded: bool = True,
) -> Cohort:
    """The cohort with the streams' events beside its own, up to `until_hours` at least.

    The source's `rules` come before those that all sources share. A stay without a known length
    lasts until its last event, if it is going on or if the source has no `ends_recorded`.
    """
    stays = cohort.stays
    open_ended = stays["hours_observed"].is_null() & (stays["ongoing"] | (not ends_recorded))
    hours = None if open_ended.any() else window_hours(until_hours)
    job = _Job(cohort, streams, options, hours, (*rules, *SHARED_RULES), open_ended)
    settings = hours, ends_recorded
    entry = None if faults_are_tolerated() else Entry.of(cohort, streams, options, settings)
    try:
        store = entry and entry.load()
        events, notes = (store.partitions(), store.notes) if store else job.run(entry)
    except OSError as error:
        raise InputError(
            f"{cache_folder(options)}: the events of {cohort.name} cannot be written here: "
            f"{error.strerror or error}. Make room, or name another folder with --cache."
        ) from error
    if open_ended.any():
        last = pl.Series(notes["last_hours"], dtype=pl.Float64)
        lengths = stays["hours_observed"].clone().scatter(open_ended.arg_true(), last)
        stays = stays.with_columns(lengths)
    unread = Counter(cohort.unread) + Counter(notes["unread"])
    return replace(cohort, stays=stays, event_store=events, unread=dict(sorted(unread.items())))


def window_hours(until_hours: float | None) -> float | None:
    """How far a source has to give its events, when a reader is asked for `until_hours`."""
    return None if until_hours is None else max(float(until_hours), _SHORTEST_WINDOW_HOURS)


@dataclass(frozen=True)
class _Job:
    cohort: Cohort
    streams: Sequence[Stream]
    options: ReadingOptions
    until_hours: float | None
    rules: Sequence[Rule]
    open_ended: pl.Series
    unread: Counter[str] = field(default_factory=Counter)

    def run(self, entry: Entry | None) -> tuple[Any, dict[str, Any]]:
        """The events, as a frame or as partitions, and what else was found."""
        notes: dict[str, Any] = {}
        with closing(Runs(self.cohort.stays.height, lambda: scratch_file(self.options))) as runs:
            standardiser = self._read(runs)
            if entry is not None:
                entry.refuse_changed_files(self.cohort.name)
            with entry.writing() if entry else nullcontext() as kept:
                if kept is None and not runs.on_disk:
                    frames = self._finished(runs, standardiser, notes, lambda events: events)
                    return pl.concat(frame for frame, _, _ in frames), notes
                store = kept or Store(scratch_file(self.options))
                for data, events, stays in self._finished(runs, standardiser, notes, packed):
                    store.add(data, events, stays)
                store.finish(notes)
        return (Store.opened(entry.path) if entry and kept else store).partitions(), notes

    def _read(self, runs: Runs) -> Standardiser:
        kinds = Kinds(self.until_hours)
        with Faults(tolerable=True) as faults:
            for stream in self.streams:
                with faults.caught():
                    for batch in stream.batches(self.unread):
                        runs.add(kinds.coded(stream, batch, self.unread))
            found = kinds.found()
            targets = interpret(found, Meanings(self.options.variables), self.unread, faults)
        own = [stream.name for stream in self.streams if stream.units == "checked"]
        if own and not any(k.values and t.variable for k, t in zip(found, targets, strict=True)):
            counts = listing(f"{count:,} {reason}" for reason, count in (+self.unread).items())
            raise InputError(
                f"{listing(own)}: holds no event that can be read ({counts or 'no rows'}). "
                "Check the export and its mapping."
            )
        return Standardiser(targets)

    def _finished(
        self,
        runs: Runs,
        standardiser: Standardiser,
        notes: dict[str, Any],
        pack: Callable[[pl.DataFrame], Any],
    ) -> Iterator[tuple[Any, int, int]]:
        """Each partition after `pack`, with its numbers of events and stays. Fills in `notes`."""
        stays, own = self.cohort.stays, self.cohort.events
        last_hours = np.zeros(stays.height)

        def finish(rows: range) -> tuple[Any, int, int, Counter[str], dict[str, pl.DataFrame]]:
            unread = Counter[str]()
            events, trends = standardiser.events(runs.read(rows), unread)
            for rule in self.rules:
                events = rule(events, stays, unread)
            if self.open_ended[rows.start : rows.stop].any():
                last = events.group_by("stay").agg(pl.col("hours").max().clip(lower_bound=0))
                last_hours[last["stay"].to_numpy()] = last["hours"].to_numpy()
            given = own.filter(pl.col("stay").is_between(rows.start, rows.stop, closed="left"))
            events = pl.concat([events, given]) if given.height else events
            return pack(events), events.height, len(rows), unread, trends

        every = defaultdict[str, list[pl.DataFrame]](list)
        for data, height, count, unread, trends in pipelined(
            finish, runs.ranges(), self.options.jobs
        ):
            self.unread.update(unread)
            for place, counts in trends.items():
                every[place].append(counts)
            yield data, height, count
        with Faults(tolerable=True) as faults:
            for place, parts in every.items():
                with faults.caught():
                    refuse_running_totals(pl.concat(parts), stays, place)
        notes["unread"] = dict(+self.unread)
        notes["last_hours"] = last_hours[self.open_ended.to_numpy()].tolist()
