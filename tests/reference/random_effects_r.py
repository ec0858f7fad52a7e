"""Simulated sites for the shrunken SMRs. Run this file, with R, to renew random_effects_r.json."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

ANSWERS = Path(__file__).with_suffix(".json")
CASES = {"large": (8, 200, 3000, 0.5), "tiny": (60, 3, 40, 0.7), "alike": (12, 50, 400, 0.0)}
"""Sites, the smallest and largest size, and the true SD of their log odds."""

_SCRIPT = """
suppressMessages({library(lme4); library(jsonlite)})
d <- read.csv(commandArgs(TRUE)[1])
fit <- glmer(died ~ offset(qlogis(risk)) + (1 | site), d, binomial, nAGQ=25)
cat(toJSON(digits=6, auto_unbox=TRUE, list(
  mean=fixef(fit)[[1]], sd=attr(VarCorr(fit)$site, "stddev")[[1]],
  smr=as.numeric(tapply(fitted(fit), d$site, sum) / tapply(d$risk, d$site, sum))
)))
"""


def sample(sites, smallest, largest, sd):
    rng = np.random.default_rng(sites)
    site = np.repeat(np.arange(sites), np.geomspace(smallest, largest, sites).astype(int))
    logits = rng.normal(-2.2, 1.5, len(site)) + rng.normal(0, 0.3, sites)[site]
    died = rng.random(len(site)) < expit(logits + rng.normal(-0.3, sd, sites)[site])
    return pl.DataFrame({"died": died.astype(int), "risk": expit(logits), "site": site})


if __name__ == "__main__":
    from validation_r import answers

    found = {name: answers(_SCRIPT, sample(*case)) for name, case in CASES.items()}
    ANSWERS.write_text(json.dumps(found) + "\n")
