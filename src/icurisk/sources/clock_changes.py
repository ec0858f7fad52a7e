"""Whether local times cross a change of the clocks that the stated time zone does not explain.

When the clocks go forward, an hour is skipped. Stays that are charted just before and after it then
have nothing in it, though they do at that hour on other nights.
"""

from datetime import UTC, datetime
from functools import cache

import numpy as np
import polars as pl
lazy from scipy.special import bdtr

from icurisk.arrays import Ints
from icurisk.errors import InputError

# One zone for each common rule.
_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "Australia/Sydney"),
    *("Pacific/Auckland", "America/Sao_Paulo", "America/Santiago", "America/Mexico_City"),
    *("Asia/Jerusalem", "Asia/Beirut", "Asia/Tehran", "Africa/Cairo"),
)
_HOUR = 3_600_000_000
_OTHER_NIGHTS = np.array([-48, -24, 24, 48])
_FIRST_YEAR, _LATEST_CHANGE_HOUR = 1980, 3
_ALPHA, _EMPTY, _FULL, _FEWEST_FULL = 1e-4, 0.2, 0.8, 10


class ClockWatch:
    """Notes the hours at which stays are charted, on the nights around each possible change."""

    def __init__(self, admitted: pl.Series, zone: str | None) -> None:
        self._zone = zone
        own = set(admitted.drop_nulls().dt.year().unique())
        years = sorted(own.intersection(range(_FIRST_YEAR, datetime.now(UTC).year + 1)))
        zones = () if zone == "UTC" or not years else filter(None, (zone, *_ZONES))
        self._skipped = {z: np.concatenate([_skipped(z, y) for y in years]) for z in zones}
        every = np.concatenate([np.empty(0, int), *self._skipped.values()])
        near = every[:, None, None] + np.r_[0, _OTHER_NIGHTS][:, None] + np.arange(-1, 2)
        self._watched = np.zeros(near.max(initial=0) + 2, dtype=bool)
        self._watched[near] = True
        self._seen = [np.empty(0, np.int64)]

    def note(self, stay: pl.Series, times: pl.Series) -> None:
        if not self._skipped:
            return
        hours = times.to_physical().fill_null(0).to_numpy() // _HOUR
        rows = np.flatnonzero(self._watched.take(hours, mode="clip"))
        self._seen.append(np.unique(hours[rows] << 32 | stay.gather(rows).to_numpy()))

    def conclude(self, place: str) -> None:
        """Once the whole table has been noted."""
        seen = np.unique(np.concatenate(self._seen))
        # Each stay and hour that lies between two charted hours, and whether it is charted too.
        between = seen[np.isin(seen + (2 << 32), seen)] + (1 << 32)
        hours, charted = between >> 32, np.isin(between, seen)
        stated = self._skipped.get(self._zone or "", np.empty(0, int))
        for zone, skipped in self._skipped.items():
            own = zone == self._zone
            asked = skipped if own else np.setdiff1d(skipped, stated)
            there, elsewhere = np.isin(hours, asked), np.isin(hours, asked[:, None] + _OTHER_NIGHTS)
            stays, count = int(there.sum()), int(charted[there].sum())
            usual = charted[elsewhere].sum() / (elsewhere.sum() + 2)
            if not stays:
                continue
            hour = f"{np.datetime64(int(hours[there][0]), 'h').item():%Y-%m-%d %H:%M}"
            if own and count >= max(_FEWEST_FULL, _FULL * usual * stays):
                raise InputError(
                    f"{place}: {count:,} stays have readings in an hour that the clocks of {zone} "
                    f"skip, such as that from {hour}. If the times do not follow the clocks, give "
                    "--time-zone UTC. Otherwise remove those rows."
                )
            if not own and count < _EMPTY * usual * stays and bdtr(count, stays, usual) < _ALPHA:
                raise InputError(
                    f"{place}: the hour from {hour} is empty, as when the clocks of {zone} go "
                    "forward, so later times would be an hour out. Name the hospital's zone, as in "
                    f'--time-zone {zone}, or time_zone = "{zone}" at the top of the mapping. Give '
                    "UTC if the clocks did not change."
                )


@cache
def _skipped(zone: str, year: int) -> Ints:
    """The hours that a zone's clocks skip in a year, counted from 1970."""
    days = np.arange(f"{year}", f"{year + 1}", dtype="datetime64[D]").astype(np.int64)
    hours = (24 * days[:, None] + np.arange(_LATEST_CHANGE_HOUR + 1)).ravel()
    times = pl.Series(hours * _HOUR).cast(pl.Datetime("us"))
    placed = times.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    return np.asarray(hours[placed.is_null().to_numpy()])
