"""How late it is for a source whose stays may be going on."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from icurisk.sources.cohort import Cohort
from icurisk.sources.elapsed import hours_between, in_utc, time_after

# Times without a zone may be so far ahead of this computer's clock, and still be right.
_ZONES_APART, _CLOCKS_APART = timedelta(hours=14), timedelta(hours=1)


def with_present(cohort: Cohort, live: bool) -> Cohort:
    """The cohort with `newest_at` and `now`. A `live` source is as late as the clock."""
    if not cohort.source.time_series or cohort.source.dates != "real":
        return cohort
    if cohort.exported_at is not None:
        return replace(cohort, newest_at=cohort.exported_at, now=cohort.exported_at)
    zone = cohort.time_zone
    clock = datetime.now(ZoneInfo(zone) if zone else None).replace(tzinfo=None)
    latest = clock + (_CLOCKS_APART if zone else _ZONES_APART)
    end = time_after(pl.col("hours_observed"))
    if zone:
        end = end + (in_utc(cohort.stays["admitted_at"], zone) - cohort.stays["admitted_at"])
        end = end.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    # One mistyped year must not make every other stay look old, nor become its own stay's hour.
    newest = cohort.stays.select(end.filter(end <= latest).max()).item()
    mistyped = pl.col("ongoing") & (pl.col("admitted_at") <= clock) & (end > latest)
    so_far = hours_between("admitted_at", pl.lit(clock), zone)
    stays = cohort.stays.with_columns(
        hours_observed=pl.when(mistyped).then(so_far).otherwise("hours_observed")
    )
    now = max(clock, newest or clock) if live else newest
    return replace(cohort, stays=stays, newest_at=newest, now=now, live=live)
