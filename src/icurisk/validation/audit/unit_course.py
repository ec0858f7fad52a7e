"""A unit's course over time, in spans that are long enough to show."""

import numpy as np
import polars as pl

from icurisk.validation.audit.over_time import Period
from icurisk.validation.audit.ratios import mortality_ratios
from icurisk.validation.audit.small_counts import joined
from icurisk.validation.audit.summary import Audit

_MAX_PERIODS, _EXPECTED_PER_PERIOD = 12, 10
_UNDATED = "no date"


def unit_courses(rows: pl.DataFrame, audit: Audit) -> dict[int, list[Period]]:
    """Each unit's SMR in runs of periods. A curve by day would show each single death."""
    if rows.is_empty() or audit["time"] is None:
        return {}
    every = [row["period"] for row in audit["time"]["periods"]]
    place = pl.col("period").cast(pl.Enum(every)).to_physical().cast(pl.Int64)
    stays = rows.select("unit", "risk", pl.col("died").cast(pl.Int64), place=place)
    courses: dict[int, list[Period]] = {}
    for part in stays.partition_by("unit"):
        died, risks = part["died"].to_numpy(), part["risk"].to_numpy()
        if not len(places := part["place"].drop_nulls().to_numpy()):
            continue
        periods = every[places.min() : places.max() + 1]
        # Equal spans come first, since spans that end at a fifth death would overstate the SMR.
        most = min(_MAX_PERIODS, risks.sum() / _EXPECTED_PER_PERIOD)
        width = next((w for w in (1, 2, 3, 4, 6) if len(periods) / w <= most), 12)
        spans = [periods[start : start + width] for start in range(0, len(periods), width)]
        span = ((part["place"] - places.min()) // width).fill_null(len(spans)).to_numpy()
        deaths, sizes = np.bincount(span, died).astype(int), np.bincount(span)
        runs = joined(np.column_stack([deaths, sizes - deaths]))
        if len(runs) > 1:
            group = np.repeat(np.arange(len(runs)), [len(run) for run in runs])[span]
            courses[part["unit"][0]] = [
                {"period": _run_name(run, spans), **mortality}
                for run, mortality in zip(runs, mortality_ratios(died, risks, group), strict=True)
            ]
    return courses


def _run_name(run: list[int], spans: list[list[str]]) -> str:
    dated = [period for span in run if span < len(spans) for period in spans[span]]
    ends = " to ".join(dict.fromkeys(dated[:1] + dated[-1:]))
    return " and ".join([ends] * bool(dated) + [_UNDATED] * (len(spans) in run))
