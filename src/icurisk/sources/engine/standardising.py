"""One partition's raw events under the dictionary's names and units, each once."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.engine.kinds import FLAGS, Arrays
from icurisk.sources.engine.meanings import Target, is_yes_or_no
from icurisk.sources.event_rules import from_running_totals, rises_and_falls, without_duplicates


class Standardiser:
    def __init__(self, targets: Sequence[Target]) -> None:
        self._variables = pl.Series([t.variable for t in targets], dtype=EVENTS["variable"])
        self._units = pl.Series([t.unit for t in targets], dtype=EVENTS["unit"])
        self._series, series = _numbered([t.series for t in targets], None)
        self._steps, steps = _numbered([t.steps for t in targets], ())
        self._series_of = pl.Series(series, dtype=pl.UInt16).replace(0, None)
        self._steps_of = np.array(steps, np.uint16)
        self._dropped = np.array([t.variable is None for t in targets], bool)
        self._yes_or_no = np.array([bool(t.series) and is_yes_or_no(t.variable) for t in targets])

    def events(
        self, raw: Arrays, unread: Counter[str]
    ) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        """The events, and by place the `rises_and_falls` of what may be a running total."""
        if (unwanted := self._unwanted(raw)) is not None:
            raw = {name: array[~unwanted] for name, array in raw.items()}
        kind = pl.Series(raw["kind"]).cast(pl.UInt32)
        columns = {
            "stay": pl.Series(raw["stay"]),
            "hours": pl.Series(raw["hours"]),
            "variable": self._variables.gather(kind),
            "value": pl.Series(self._converted(raw)),
        }
        if self._units.count():
            columns["unit"] = self._units.gather(kind)
        for flag in FLAGS:
            if flag in raw:
                columns[flag] = pl.Series(raw[flag] == 2).set(pl.Series(raw[flag] == 0), None)
        events, trends = pl.DataFrame(columns), {}
        if self._series_of.count():
            events = without_duplicates(events.with_columns(series=self._series_of[kind]), unread)
        for number, series in enumerate(self._series):
            if series is None or series.running_total is False:
                continue
            own = (events["series"] == number).fill_null(False)
            if series.running_total:
                events = pl.concat([events.filter(~own), from_running_totals(events.filter(own))])
            else:
                trends[series.place] = rises_and_falls(events.filter(own))
        return conform(events, EVENTS), trends

    def _unwanted(self, raw: Arrays) -> Bools | None:
        """As in the challenge's records, "no" is the absence of a row."""
        zeros = np.flatnonzero(raw["value"] == 0)
        noes = zeros[self._yes_or_no.take(raw["kind"][zeros])] if len(zeros) else zeros
        if not len(noes) and not self._dropped.any():
            return None
        unwanted: Bools = self._dropped.take(raw["kind"])
        unwanted[noes] = True
        return unwanted if unwanted.any() else None

    def _converted(self, raw: Arrays) -> Floats:
        """The values, which are changed in place."""
        if len(self._steps) == 1:
            return raw["value"]
        values, way = raw["value"], self._steps_of.take(raw["kind"])
        converting = np.flatnonzero(way != 0)
        way = way[converting]
        for number, steps in enumerate(self._steps[1:], 1):
            rows = converting[way == number]
            converted = pl.Series(values[rows])
            for step in steps:
                converted = step.applied(converted)
            values[rows] = converted.to_numpy()
        return values


def _numbered[Item: Hashable](items: Sequence[Item], first: Item) -> tuple[list[Item], list[int]]:
    """The distinct items, which start with `first`, and each item's position among them."""
    position = {item: index for index, item in enumerate(dict.fromkeys([first, *items]))}
    return list(position), [position[item] for item in items]
