"""An audit by period, and each site's CUSUM."""

from collections.abc import Container
from typing import TypedDict

import polars as pl

from icurisk.validation.audit.admissions import numbered
from icurisk.validation.audit.funnel import MIN_EXPECTED
from icurisk.validation.audit.monitoring import Cusum, chart, monitor
from icurisk.validation.audit.ratios import Mortality, mortality_ratios
from icurisk.validation.periods import Resolution, period_labels, resolution

_CHARTED_SITES = 5
# With this many admissions a period, none at all is not chance.
_NEVER_NONE = 10
_MAX_PERIODS, _EXPECTED_PER_PERIOD = 36, 25


class Period(Mortality):
    period: str


class SitePeriod(Period):
    site: str


class OverTime(TypedDict):
    undated: int
    resolution: Resolution
    period: str
    periods: list[Period]
    site_periods: list[SitePeriod]
    part_time_sites: list[str]
    """Those without any admission in a period, although they usually have many."""
    false_alarms: float
    cusum: Cusum | None
    """None with too few expected deaths, or dates that give only the quarter or year."""
    site_cusums: list[Cusum]
    """Those nearest to their limit come first, and have a chart."""


def over_time(
    every: pl.DataFrame, period: str, false_alarms: float, no_verdict: Container[str]
) -> OverTime | None:
    """`every` holds `site`, `admitted_at`, `died`, `risk` and `benchmark`."""
    stays = every.drop_nulls("admitted_at")
    if stays.is_empty():
        return None
    dates, by_site = stays["admitted_at"], every["site"].n_unique() > 1
    most = min(_MAX_PERIODS, float(stays["risk"].sum()) / _EXPECTED_PER_PERIOD)
    period, labels = period_labels(dates, period, most)
    stays = stays.select("site", "died", "risk", "benchmark", day=dates.dt.date(), period=labels)

    def ratios(*keys: str) -> list[tuple[dict[str, str], Mortality]]:
        names, group = numbered(stays, *keys)
        rows = mortality_ratios(stays["died"].to_numpy(), stays["risk"].to_numpy(), group)
        return list(zip(names, rows, strict=True))

    cells, finest = ratios("site", "period") if by_site else [], resolution(dates)
    usual = stays.group_by("site").agg(pl.len(), pl.col("period").n_unique())
    part_time = usual.filter(
        pl.col("period") < labels.n_unique(), pl.col("len") / pl.col("period") >= _NEVER_NONE
    )
    overall: Cusum | None = None
    sites: list[Cusum] = []
    if finest in ("day", "month") and stays["benchmark"].sum() >= MIN_EXPECTED:
        overall = monitor(stays, false_alarms)
        overall["chart"] = chart(stays)
        sites = _site_cusums(stays, false_alarms, no_verdict) if by_site else []
        for each in (overall, *sites):
            if each["alarm"] and finest == "month":
                each["alarm"] = each["alarm"].rpartition("-")[0]
    return {
        "undated": every.height - stays.height,
        "resolution": finest,
        "period": period,
        "periods": [{"period": name["period"], **row} for name, row in ratios("period")],
        "site_periods": [{"site": n["site"], "period": n["period"], **row} for n, row in cells],
        "part_time_sites": part_time["site"].sort().to_list() if by_site else [],
        "false_alarms": false_alarms,
        "cusum": overall,
        "site_cusums": sites,
    }


def _site_cusums(
    stays: pl.DataFrame, false_alarms: float, no_verdict: Container[str]
) -> list[Cusum]:
    large = {
        str(name): part
        for (name,), part in stays.partition_by("site", as_dict=True).items()
        if part["benchmark"].sum() >= MIN_EXPECTED
    }
    every: list[Cusum] = [
        {"site": name, **monitor(part, false_alarms)} for name, part in large.items()
    ]
    # The lack of an alarm is a clean verdict too.
    sites = [row for row in every if row["alarm"] or row["site"] not in no_verdict]
    sites.sort(key=lambda row: (-row["peak"] / row["limit"], row["site"]))
    for row in sites[:_CHARTED_SITES]:
        row["chart"] = chart(large[row["site"]])
    return sites
