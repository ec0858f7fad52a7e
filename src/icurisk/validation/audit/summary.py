"""The whole audit, from one outcome and risk for each hospital admission to plain data."""

from typing import Any

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.errors import UsageError
from icurisk.validation.audit.funnel import LEAST_EXPECTED
from icurisk.validation.audit.monitoring import chart, monitor
from icurisk.validation.audit.ratios import Row, compare_sites, mortality_ratios, peer_level
from icurisk.validation.metrics import auroc

PERIODS = {
    "month": pl.col("day").dt.strftime("%Y-%m"),
    "quarter": pl.format("{} Q{}", pl.col("day").dt.year(), pl.col("day").dt.quarter()),
    "year": pl.col("day").dt.strftime("%Y"),
}
LEAST_PEERS = 3
MAX_SITES = 5000
UNKNOWN_SITE = "(site not given)"

_CHARTED_SITES = 5
_MOST_PERIODS, _EXPECTED_A_PERIOD = 36, 25


def audit_admissions(
    admissions: pl.DataFrame,
    period: str = "auto",
    against: str = "auto",
    false_alarms: float = 0.05,
) -> dict[str, Any]:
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
    results: dict[str, Any] = {"overall": overall | {"auroc": auroc(died, risks)}}
    results |= {"sites": [], "funnel": None, "time": None}
    benchmark, line = peer_level(died, risks, site) if peers else (risks, None)
    if has_sites:
        judged, funnel = compare_sites(died, benchmark, site)
        parts = zip(names, mortality_ratios(died, risks, site), judged, strict=True)
        results["sites"] = [name | ratio | verdict for name, ratio, verdict in parts]
        results["funnel"] = funnel | {"peer_level": line}
    dated = stays.with_columns(benchmark=benchmark).drop_nulls("day")
    if dated.height:
        results["time"] = {"undated": stays.height - dated.height}
        results["time"] |= _periods(dated, period, len(names) > 1)
        results["time"] |= _monitoring(dated, false_alarms, len(names) > 1)
    return results


def _judged_by_peers(against: str, sites: int, admissions: int) -> bool:
    if sites > min(MAX_SITES, max(admissions / 2, 20)):
        raise UsageError(
            f"There are {sites:,} sites for {admissions:,} admissions. --site must name the "
            f"hospital or unit, not the stay or patient, and the limit is {MAX_SITES:,} sites."
        )
    if against == "peers" and sites < 2:
        raise UsageError("--against peers needs several sites. Name their column with --site.")
    return against == "peers" or (against == "auto" and sites >= LEAST_PEERS)


def _numbered(stays: pl.DataFrame, *keys: str) -> tuple[list[Row], Ints]:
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


def _periods(stays: pl.DataFrame, period: str, by_site: bool) -> Row:
    days = stays.select("day").unique()
    if period == "auto":
        most = min(_MOST_PERIODS, stays["risk"].sum() / _EXPECTED_A_PERIOD)
        fitting = (name for name, label in PERIODS.items() if days.select(label).n_unique() <= most)
        period = next(fitting, "year")
    stays = stays.join(days.with_columns(period=PERIODS[period]), on="day", maintain_order="left")

    def ratios(*keys: str) -> list[Row]:
        names, group = _numbered(stays, *keys)
        rows = mortality_ratios(stays["died"].to_numpy(), stays["risk"].to_numpy(), group)
        return [name | row for name, row in zip(names, rows, strict=True)]

    cells = ratios("site", "period") if by_site else []
    return {"period": period, "periods": ratios("period"), "site_periods": cells}


def _monitoring(stays: pl.DataFrame, false_alarms: float, by_site: bool) -> Row:
    """A CUSUM for all stays and for each site, with charts of those nearest to their limit."""
    parts = stays.partition_by("site", as_dict=True) if by_site else {}
    large = {
        str(name): part
        for (name,), part in parts.items()
        if part["benchmark"].sum() >= LEAST_EXPECTED
    }
    sites: list[Row] = [
        {"site": name} | monitor(part, false_alarms) for name, part in large.items()
    ]
    sites.sort(key=lambda row: (-row["peak"] / row["limit"], row["site"]))
    for row in sites[:_CHARTED_SITES]:
        row["chart"] = chart(large[row["site"]])
    enough = stays["benchmark"].sum() >= LEAST_EXPECTED
    overall = monitor(stays, false_alarms) | {"chart": chart(stays)} if enough else None
    return {"false_alarms": false_alarms, "cusum": overall, "site_cusums": sites}
