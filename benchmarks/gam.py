"""The GAM beside mgcv and pyGAM. Needs R with mgcv.

`gam` times a fit with 13 smooths, `gam:memory` fits a million rows, `gam:accuracy` compares risks
with `gam(method="REML")`, and `gam:tests` counts how often a noise predictor is called significant.
"""

import json
import os
import subprocess
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.timing import process, seconds
from icurisk.models.gam import GAM

_MGCV = """
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
knots <- sapply(data[names(data) != "died"], function(x) min(length(unique(x)), 10L))
formula <- reformulate(sprintf("s(%s, bs='cr', k=%d)", names(knots), knots), "died")
times <- c()
for (attempt in seq_len(as.integer(arguments[3]))) times[attempt] <- system.time(
  fit <- if (arguments[2] == "bam") bam(formula, binomial, data, discrete=TRUE)
         else gam(formula, binomial, data, method="REML")
)[["elapsed"]]
answer <- list(seconds=min(times), edf=sum(fit$edf), risks=unname(fitted(fit)))
cat(jsonlite::toJSON(answer, digits=8, auto_unbox=TRUE))
"""
_SUPPORT = ["age", "meanbp", "hrt", "resp", "temp", "sod", "crea", "wblc", "hday", "scoma"]


def simulated(rows, seed=0):
    """13 correlated predictors: linear, curved, skewed, whole-numbered and useless ones."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 13))
    values += 0.4 * rng.normal(size=(rows, 1))
    a, b, c, d, e, f, g, h = values.T[:8]
    logit = 0.8 * a + 0.35 * b**2 + 0.6 * np.sin(1.5 * c) + 0.6 * np.maximum(d, 0) - 2.3
    logit += 0.3 * np.abs(f) - 0.5 * np.tanh(2 * e) + 0.2 * g - 0.3 * h
    values[:, [3, 7]] = np.exp(0.8 * values[:, [3, 7]])
    values[:, 9] = np.round(3 * values[:, 9])
    return values, (rng.random(rows) < expit(logit)).astype(int)


def mgcv(function, values, died, repeats=1):
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "data.csv"), Path(folder, "fit.R")
        pl.DataFrame(values).with_columns(died=died).write_csv(table)
        script.write_text(_MGCV)
        command = ["Rscript", script, table, function, str(repeats)]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def _pygam_seconds(values, died):
    if not find_spec("pygam"):
        return None
    from pygam import LogisticGAM

    with warnings.catch_warnings(action="ignore"):
        return seconds(
            lambda: LogisticGAM(n_splines=10).gridsearch(values, died, progress=False), 1
        )


def _support(columns):
    """SUPPORT2's complete rows, with the outcome last."""
    path = Path(os.environ["ICURISK_DATA"], "tables", "support2.csv")
    numbers = pl.col(*columns, "hospdead").str.strip_chars().cast(pl.Float64, strict=False)
    return pl.read_csv(path, infer_schema=False).select(numbers).drop_nulls().to_numpy()


def _speed_cases():
    for rows in (1000, 8000, 200_000):
        yield "simulated", *simulated(rows)
    if os.environ.get("ICURISK_DATA"):
        table = _support([*_SUPPORT, "pafi", "ph", "num.co"])[:5700]
        yield "SUPPORT2", table[:, :-1], table[:, -1].astype(int)


def _speed(name, values, died):
    rows = len(died)
    small = rows <= 8000
    ours = seconds(lambda: GAM().fit(values, died), 15 if small else 3)
    bam = mgcv("bam", values, died, 5 if small else 2)["seconds"]
    return {
        "data": name,
        "rows": rows,
        "icurisk, s": ours,
        "bam(discrete=TRUE), s": bam,
        "ratio": bam / ours,
        "pyGAM gridsearch, s": _pygam_seconds(values, died) if small else None,
    }


def _memory():
    code = (
        "from benchmarks.gam import *; data = simulated(1_000_000); "
        "print(seconds(lambda: GAM().fit(*data), 1))"
    )
    output, _, peak = process("-c", code, folder=Path(__file__).parents[1])
    return [{"rows": 1_000_000, "icurisk, s": float(output), "peak of the process, MB": peak}]


def _accuracy_cases():
    yield "simulated", [simulated(1000, seed) for seed in range(12)]
    yield "simulated", [simulated(8000)]
    if os.environ.get("ICURISK_DATA"):
        table = _support(_SUPPORT)
        for parts in ([table[first::9] for first in range(9)], [table]):
            yield "SUPPORT2", [(part[:, :-1], part[:, -1].astype(int)) for part in parts]


def _accuracy(name, samples):
    """A sample's gap is the mean over its rows of the difference in risk."""
    gaps, edf_gaps = [], []
    for values, died in samples:
        ours, theirs = GAM().fit(values, died), mgcv("gam", values, died)
        gaps.append(np.abs(ours.predict_proba(values)[:, 1] - theirs["risks"]).mean())
        edf_gaps.append(abs(ours.edf_ / theirs["edf"] - 1))
    return {
        "data": name,
        "rows": len(died),
        "samples": len(samples),
        "gaps under 0.001": int(np.sum(np.array(gaps) < 0.001)),
        "median gap": np.median(gaps),
        "worst gap": max(gaps),
        "worst gap in edf, %": 100 * max(edf_gaps),
    }


def _false_alarms(shrink, seeds=1000):
    """Predictor 8 of the simulation has no effect."""
    cases = (simulated(1000, seed) for seed in range(seeds))
    fits = (GAM(shrink=shrink).fit(values[:, :9], died) for values, died in cases)
    rejected = np.mean([fit.term_tests()[8]["p"] < 0.05 for fit in fits])
    return {"shrink": str(shrink), "samples of 1,000 rows": seeds, "rejected at 5 %": rejected}


def run(part="speed"):
    return {
        "speed": lambda: [_speed(*case) for case in _speed_cases()],
        "memory": _memory,
        "accuracy": lambda: [_accuracy(*case) for case in _accuracy_cases()],
        "tests": lambda: [_false_alarms(shrink) for shrink in (False, True)],
    }[part]()
