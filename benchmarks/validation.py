"""Metrics with intervals on simulated risks, against pROC and rms, and a bootstrap."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from benchmarks.timing import process, seconds
from icurisk.validation.performance import performance
from icurisk.validation.statistics.smooth_calibration import calibration_curve
from tests.reference.validation_r import sample

SIZES = (4_000, 100_000, 1_000_000)
RESAMPLES = 1000

# Less than `evaluate` does: no AUPRC, thresholds, decision curve or page, and two figures of four.
_SCRIPT = """
suppressMessages({library(pROC); library(rms)})
d <- read.csv("stays.csv")
cat(system.time({
  curve <- roc(d$died, d$risk, quiet=TRUE); ci.auc(curve, method="delong")
  d$logit <- qlogis(d$risk)
  line <- lrm(died ~ logit, data=d); confint.default(line)
  confint.default(glm(died ~ offset(logit), binomial, d))
  spline <- lrm(died ~ rcs(logit, 5), data=d)
  grid <- seq(-5, 2, length.out=60)
  band <- predict(spline, data.frame(logit=grid), se.fit=TRUE)
})[["elapsed"]])
svg("roc.svg"); plot(curve); invisible(dev.off())
svg("calibration.svg"); plot(plogis(grid), plogis(band$linear.predictors)); invisible(dev.off())
"""


def r_seconds(folder):
    """For the statistics alone, and for the whole process."""
    if shutil.which("Rscript") is None:
        return None, None
    (folder / "script.R").write_text(_SCRIPT)
    start = time.perf_counter()
    inside = float(subprocess.check_output(["Rscript", "script.R"], cwd=folder))
    return inside, time.perf_counter() - start


def bootstrap(died, risks):
    resamples = np.random.default_rng(0).integers(len(died), size=(RESAMPLES, len(died)))
    metrics = (roc_auc_score, average_precision_score, brier_score_loss)
    scores = [[metric(died[rows], risks[rows]) for metric in metrics] for rows in resamples]
    return np.quantile(scores, (0.025, 0.975), axis=0)


def measure(stays, folder):
    died, risks, *_ = sample(stays, 0)
    pl.DataFrame({"died": died, "risk": risks}).write_csv(folder / "stays.csv")
    ours = seconds(lambda: (performance(died, risks), calibration_curve(died, risks)))
    arguments = ("stays.csv", "--risk", "risk", "--outcome", "died", "--out", "report")
    _, whole, memory = process("-m", "icurisk", "evaluate", *arguments, folder=folder)
    r_inside, r_whole = r_seconds(folder)
    resampled = seconds(lambda: bootstrap(died, risks), repeats=1) if stays == SIZES[0] else None
    statistics = {
        "case": f"intervals and calibration curve, {stays:,} stays",
        "icurisk s": ours,
        "pROC + rms s": r_inside,
        "ratio": r_inside and r_inside / ours,
        "scikit-learn bootstrap s": resampled,
    }
    command = {
        "case": f"evaluate as a process, {stays:,} stays",
        "icurisk s": whole,
        "Rscript s": r_whole,
        "ratio": r_whole and r_whole / whole,
        "peak MB": memory,
        "report MB": (folder / "report" / "report.html").stat().st_size / 1e6,
    }
    return statistics, command


def run():
    with tempfile.TemporaryDirectory() as folder:
        statistics, commands = zip(*(measure(stays, Path(folder)) for stays in SIZES), strict=True)
    return [*statistics, *commands]
