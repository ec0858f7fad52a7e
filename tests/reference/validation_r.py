"""Simulated risks for the validation tests. Run this file, with R, to renew validation_r.json."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

ANSWERS = Path(__file__).with_suffix(".json")
CASES = {"smooth": (1500, 1, None), "tied": (900, 2, 2)}
"""Stays, seed, and the decimals to which risks are rounded."""
CURVE_POINTS = (0.05, 0.15, 0.4)


class Sample(NamedTuple):
    died: np.ndarray
    risks: np.ndarray
    """Too high and too extreme."""
    other: np.ndarray
    """A weaker rival."""
    true_risks: np.ndarray
    patients: np.ndarray | None


def sample(stays, seed, decimals=None, stays_a_patient=1.0):
    """A patient's stays share most of their severity and all of their luck."""
    rng = np.random.default_rng(seed)
    counts = 1 + rng.poisson(stays_a_patient - 1, stays)
    patients = np.repeat(np.arange(stays), counts)[:stays]
    severity = 0.9 * rng.normal(size=stays)[patients] + 0.436 * rng.normal(size=stays)
    true_risks = expit(-2 + 1.3 * severity)
    died = (rng.random(stays)[patients] < true_risks).astype(int)
    risks = expit(-1.8 + 1.6 * severity)
    other = expit(-2 + severity + 0.6 * rng.normal(size=stays))
    if decimals:
        risks, other = (each.round(decimals).clip(0.01, 0.99) for each in (risks, other))
    return Sample(died, risks, other, true_risks, patients if stays_a_patient > 1 else None)


_SCRIPT = """
suppressMessages({library(pROC); library(rms); library(jsonlite)})
d <- read.csv(commandArgs(TRUE)[1])
ours <- roc(d$died, d$risks, quiet=TRUE); other <- roc(d$died, d$other, quiet=TRUE)
paired <- roc.test(ours, other, method="delong")
checked <- val.prob(d$risks, d$died, pl=FALSE)
d$logit <- qlogis(d$risks)
knots <- quantile(d$logit, c(0.05, 0.35, 0.65, 0.95))
spline <- lrm(died ~ rcs(logit, knots), data=d, eps=1e-9)
at <- predict(spline, data.frame(logit=qlogis(c(POINTS))), se.fit=TRUE)
gap <- abs(predict(spline, type="fitted") - d$risks)
group <- cut(d$risks, unique(quantile(d$risks, 0:10 / 10)), include.lowest=TRUE)
observed <- xtabs(cbind(died, 1 - died) ~ group, d)
expected <- xtabs(cbind(risks, 1 - risks) ~ group, d)
alert <- d$risks >= 0.3
cat(toJSON(digits=12, auto_unbox=TRUE, list(
  auroc=as.numeric(ci.auc(ours, method="delong")),
  difference=as.numeric(paired$conf.int), difference_p=paired$p.value,
  brier=checked[["Brier"]], slope=checked[["Slope"]],
  intercept=coef(glm(died ~ offset(logit), binomial, d))[[1]],
  curve=as.numeric(at$linear.predictors), curve_error=as.numeric(at$se.fit),
  ici=mean(gap), e90=quantile(gap, 0.9)[[1]],
  hosmer_lemeshow=sum((observed - expected)^2 / expected),
  sensitivity=as.numeric(prop.test(sum(alert & d$died), sum(d$died), correct=FALSE)$conf.int)
)))
""".replace("POINTS", ", ".join(map(str, CURVE_POINTS)))


_OPTIMISM = """
suppressMessages({library(rms); library(jsonlite)})
d <- read.csv(commandArgs(TRUE)[1])
set.seed(1)
found <- rms::validate(lrm(died ~ ., data=d, x=TRUE, y=TRUE), B=1500)[, "optimism"]
cat(toJSON(digits=5, auto_unbox=TRUE, list(
  auroc=found[["Dxy"]] / 2, brier=found[["B"]], calibration_slope=found[["Slope"]]
)))
"""


def mostly_noise():
    """One useful flag among fifteen, on too few stays."""
    rng = np.random.default_rng(1)
    flags = {f"flag{index}": rng.integers(0, 2, 300) for index in range(15)}
    died = rng.random(300) < 0.2 + 0.25 * flags["flag0"]
    return pl.DataFrame({"died": died.astype(int), **flags})


def answers(program, table):
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "data.csv"), Path(folder, "script.R")
        table.write_csv(data)
        script.write_text(program)
        return json.loads(subprocess.check_output(["Rscript", script, data]))


if __name__ == "__main__":
    found = {"optimism": answers(_OPTIMISM, mostly_noise())}
    for name, case in CASES.items():
        died, risks, other, *_ = sample(*case)
        found[name] = answers(_SCRIPT, pl.DataFrame({"died": died, "risks": risks, "other": other}))
    ANSWERS.write_text(json.dumps(found, indent=1) + "\n")
