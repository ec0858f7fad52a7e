"""A registry's annual report, as whole commands: ORCHESTRA, and a million simulated admissions."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit, logit

from benchmarks.timing import process

ORCHESTRA = (
    *("--outcome", "HospitalDischargeName", "--site", "Unit", "--date", "UnitAdmissionDateTime"),
    *("--risk", "Saps3DeathProbabilityStandardEquation", "--risk-unit", "percent"),
    *("--score", "Saps3Points", "--los", "los", "--unit-reports"),
)
SIMULATED = (
    *("--outcome", "died", "--risk", "risk", "--site", "unit", "--date", "admitted"),
    *("--admission", "admission", "--los", "days"),
)


def lengths_of_stay(risks, rng):
    """Days like an ICU's: a median near 2.5, a long tail, and more for the sicker."""
    return rng.lognormal(1.5 + 0.22 * logit(risks).clip(max=1), 0.95)


def admissions(count, units, seed=0):
    """A year of units that differ in size and results. One admission in 25 has a second stay."""
    rng = np.random.default_rng(seed)
    sizes = np.geomspace(1, 8, units)
    unit = rng.choice(units, count, p=sizes / sizes.sum())
    risks = expit(rng.normal(-2.6, 1.7, count))
    minutes = rng.integers(365 * 24 * 60, size=count).astype("timedelta64[m]")
    first = pl.DataFrame(
        {
            "admission": np.arange(count),
            "unit": pl.Series([f"ICU {n:03}" for n in range(units)]).gather(unit),
            "admitted": (np.datetime64("2024-01-01") + minutes).astype("datetime64[us]"),
            "Age": rng.integers(18, 95, count),
            "risk": risks.round(5),
            "days": (lengths_of_stay(risks, rng) * rng.lognormal(0, 0.15, units)[unit]).round(3),
            "died": 1 * (rng.random(count) < expit(logit(risks) + rng.normal(0, 0.2, units)[unit])),
        }
    )
    again = first.gather_every(25)
    hours = 24 * pl.col("days") + rng.exponential(70, again.height)
    later = pl.col("admitted") + pl.duration(minutes=(60 * hours).cast(pl.Int64) + 1)
    return pl.concat([first, again.with_columns(admitted=later)])


def run() -> list[dict]:
    with TemporaryDirectory() as folder:
        million = Path(folder, "million.csv")
        admissions(1_000_000, 300).write_csv(million, datetime_format="%Y-%m-%d %H:%M")
        cases = [("1,000,000 simulated admissions in 300 units", million, SIMULATED, 120)]
        if data := os.environ.get("ICURISK_DATA"):
            table = Path(data, "tables", "orchestra.csv").resolve()
            cases.insert(0, ("ORCHESTRA, with ten unit reports", table, ORCHESTRA, 20))
        rows = []
        for case, table, options, limit in cases:
            out = Path(folder, table.stem)
            _, seconds, peak = process("-m", "icurisk", "audit", table, *options, "--out", out)
            rows.append({"case": case, "seconds": seconds, "limit": limit, "peak MB": peak})
        return rows
