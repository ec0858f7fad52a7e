"""The whole audit, from one outcome and one risk for each hospital admission."""

from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.errors import UsageError
from icurisk.validation.audit.expected import Basis
from icurisk.validation.audit.funnel import MIN_EXPECTED
from icurisk.validation.audit.monitoring import Cusum, chart, monitor
from icurisk.validation.audit.ratios import (
    Comparison,
    Funnel,
    Mortality,
    compare_sites,
    mortality_ratios,
    peer_level,
)
from icurisk.validation.metrics import auroc

PERIODS = {
    "month": pl.col("day").dt.strftime("%Y-%m"),
    "quarter": pl.format("{} Q{}", pl.col("day").dt.year(), pl.col("day").dt.quarter()),
    "year": pl.col("day").dt.strftime("%Y"),
}
MIN_PEERS = 3
MAX_SITES = 5000
UNKNOWN_SITE = "(site not given)"

_CHARTED_SITES = 5
_MAX_PERIODS, _EXPECTED_PER_PERIOD = 36, 25


class Overall(Mortality):
    auroc: float


class Site(Mortality, Comparison):
    site: str


class Period(Mortality):
    period: str


class SitePeriod(Period):
    site: str


class OverTime(TypedDict):
    undated: int
    period: str
    periods: list[Period]
    site_periods: list[SitePeriod]
    false_alarms: float
    cusum: Cusum | None
    site_cusums: list[Cusum]
    """Those nearest to their limit come first, and have a chart."""


class Audit(TypedDict):
    overall: Overall
    sites: list[Site]
    funnel: Funnel | None
    time: OverTime | None


class AuditResults(Basis, Audit):
    """What `audit` returns, and writes to results.json."""


def audit_admissions(
    admissions: pl.DataFrame,
    period: str = "auto",
    against: str = "auto",
    false_alarms: float = 0.05,
) -> Audit:
    """`admissions` holds `died`, `risk`, `site` and `admitted_at`; the last two may be null."""
    has_sites = admissions["site"].is_not_null().any()
    stays = admissions.select(
        "risk",
        pl.col("died").cast(pl.Int64),
        pl.col("site").fill_null(UNKNOWN_SITE),
        day=pl.col("admitted_at").dt.date(),
    )
    died, risks = stays["died"].to_numpy(), stays["risk"].to_numpy()
    names, site = _numbered(stays, "site")
    peers = _judged_by_peers(against, len(names), stays.height)
    overall = mortality_ratios(died, risks, np.zeros_like(site))[0]
    benchmark, level = peer_level(died, risks, site) if peers else (risks, None)
    sites: list[Site] = []
    funnel = None
    if has_sites:
        compared, funnel = compare_sites(died, benchmark, site, level)
        parts = zip(names, mortality_ratios(died, risks, site), compared, strict=True)
        sites = [{"site": name["site"], **ratio, **verdict} for name, ratio, verdict in parts]
    stays = stays.with_columns(benchmark=benchmark)
    return {
        "overall": {**overall, "auroc": auroc(died, risks)},
        "sites": sites,
        "funnel": funnel,
        "time": _over_time(stays, period, false_alarms, by_site=len(names) > 1),
    }


def _judged_by_peers(against: str, sites: int, admissions: int) -> bool:
    if sites > min(MAX_SITES, max(admissions / 2, 20)):
        raise UsageError(
            f"There are {sites:,} sites for {admissions:,} admissions. --site must name the "
            f"hospital or unit, not the stay or patient, and the limit is {MAX_SITES:,} sites."
        )
    if against == "peers" and sites < 2:
        raise UsageError("--against peers needs several sites. Name their column with --site.")
    return against == "peers" or (against == "auto" and sites >= MIN_PEERS)


def _numbered(stays: pl.DataFrame, *keys: str) -> tuple[list[dict[str, str]], Ints]:
    """The distinct values of the keys, with `Unit 9` before `Unit 10`, and each stay's place."""
    number = r"^(\D*)(\d*)"
    parts = [
        part
        for key in keys
        for part in (
            pl.col(key).str.extract(number, 1).str.to_lowercase(),
            pl.col(key).str.extract(number, 2).cast(pl.Float64, strict=False),
            pl.col(key),
        )
    ]
    distinct = stays.select(keys).unique().sort(parts)
    placed = stays.select(keys).join(distinct.with_row_index(), on=keys, maintain_order="left")
    return distinct.to_dicts(), placed["index"].cast(pl.Int64).to_numpy()


def _over_time(
    every: pl.DataFrame, period: str, false_alarms: float, by_site: bool
) -> OverTime | None:
    stays = every.drop_nulls("day")
    if stays.is_empty():
        return None
    days = stays.select("day").unique()
    if period == "auto":
        most = min(_MAX_PERIODS, stays["risk"].sum() / _EXPECTED_PER_PERIOD)
        fitting = (name for name, label in PERIODS.items() if days.select(label).n_unique() <= most)
        period = next(fitting, "year")
    stays = stays.join(days.with_columns(period=PERIODS[period]), on="day", maintain_order="left")

    def ratios(*keys: str) -> list[tuple[dict[str, str], Mortality]]:
        names, group = _numbered(stays, *keys)
        rows = mortality_ratios(stays["died"].to_numpy(), stays["risk"].to_numpy(), group)
        return list(zip(names, rows, strict=True))

    cells = ratios("site", "period") if by_site else []
    overall: Cusum | None = None
    if stays["benchmark"].sum() >= MIN_EXPECTED:
        overall = monitor(stays, false_alarms)
        overall["chart"] = chart(stays)
    return {
        "undated": every.height - stays.height,
        "period": period,
        "periods": [{"period": name["period"], **row} for name, row in ratios("period")],
        "site_periods": [{"site": n["site"], "period": n["period"], **row} for n, row in cells],
        "false_alarms": false_alarms,
        "cusum": overall,
        "site_cusums": _site_cusums(stays, false_alarms) if by_site else [],
    }


def _site_cusums(stays: pl.DataFrame, false_alarms: float) -> list[Cusum]:
    large = {
        str(name): part
        for (name,), part in stays.partition_by("site", as_dict=True).items()
        if part["benchmark"].sum() >= MIN_EXPECTED
    }
    sites: list[Cusum] = [
        {"site": name, **monitor(part, false_alarms)} for name, part in large.items()
    ]
    sites.sort(key=lambda row: (-row["peak"] / row["limit"], row["site"]))
    for row in sites[:_CHARTED_SITES]:
        row["chart"] = chart(large[row["site"]])
    return sites
