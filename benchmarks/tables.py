"""Reading a table of stays and scoring it, beside pandas."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import icurisk
from benchmarks.timing import seconds
from icurisk.scores.points_table import points_table
from icurisk.sources.simulation import simulate_registry
from icurisk.sources.table import read_table
from icurisk.spec import Spec

_DISTINCT_STAYS = 50_000
_COLUMNS = {"BUN": "BUN_mg_dl", "Bilirubin": "Bilirubin_mg_dl", "DailyUrine": "Urine_ml"}


def registry(stays: int) -> pl.DataFrame:
    table = simulate_registry(min(stays, _DISTINCT_STAYS))[0]
    table = pl.concat([table] * -(-stays // table.height)).head(stays)
    return table.with_columns(stay_id=pl.int_range(stays))


def pandas_read(path: Path, **dialect: str) -> pd.DataFrame:
    return pd.read_csv(path, parse_dates=["date"], **dialect)


def pandas_saps2(path: Path, out: Path) -> None:
    """The usual script: `cut` for each item, with no check of any value."""
    stays = pd.read_csv(path)
    stays["SupportedPFRatio"] = (stays["PaO2_mmHg"] / stays["FiO2"]).where(stays["MechVent"] == 1)
    table, points = points_table("saps2"), pd.DataFrame({"stay_id": stays["stay_id"]})
    for item, (rule, *_) in table.items.items():
        if rule.levels:
            points[item] = stays[item].map(dict(zip(rule.levels, rule.points, strict=True)))
        else:
            values = stays[_COLUMNS.get(rule.variable, rule.variable)]
            edges = [-np.inf, *rule.cutoffs, np.inf]
            bands = pd.cut(values, edges, right=False, labels=rule.points, ordered=False)
            points[item] = bands.astype(float)
    points["score"] = points[list(table.items)].sum(axis=1)
    points["risk"] = 1 / (1 + np.exp(-table.equation.logit(points["score"])))
    points.to_csv(out, index=False)


def run(largest: str = "1000000") -> list[dict]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        plain, european, out = (
            Path(folder, f"{name}.csv") for name in ("plain", "european", "out")
        )
        for stays in (1000, int(largest)):
            table = registry(stays)
            table.write_csv(plain)
            table.write_csv(european, separator=";", decimal_comma=True)
            named = {"id": "stay_id", "outcome": "died", "site": "site", "date": "date"}
            spec = Spec(
                **named, predictors=tuple(c for c in table.columns if c not in named.values())
            )
            cases = {
                "read CSV": (lambda s=spec: read_table(plain, s), lambda: pandas_read(plain)),
                "read CSV with decimal commas": (
                    lambda s=spec: read_table(european, s),
                    lambda: pandas_read(european, sep=";", decimal=","),
                ),
                "SAPS II, CSV to CSV": (
                    lambda: icurisk.score("saps2", plain, id="stay_id", out=out),
                    lambda: pandas_saps2(plain, out.with_name("pandas.csv")),
                ),
            }
            for case, calls in cases.items():
                ours, theirs = (seconds(call, 20 if stays == 1000 else 3) for call in calls)
                rows.append(
                    {
                        "case": f"{case}, {stays:,} rows × {table.width}",
                        "icurisk": ours,
                        "pandas": theirs,
                        "ratio": theirs / ours,
                    }
                )
    return rows
