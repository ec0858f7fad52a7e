"""Simulated inputs for formulas. Run this file, with R, rms, mice and mgcv, to renew them."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

ANSWERS = Path(__file__).with_suffix(".json")
EVERY = 20
"""Only every twentieth row's risk is kept."""

# The same text serves both programs. The most common levels also come first in the alphabet.
FORMULAS = {
    "splines": (
        1500,
        "rcs(age, 4) * sex + rcs(log(lactate), 5) + ward + rcs(dose, 4) + rcs(gcs, 3)",
    ),
    "surface": (1500, "rcs(age, c(40, 60, 80)) * rcs(gcs, 3) + log(lactate) * ward"),
    "small": (90, "rcs(age, 4) + sex"),
}
IMPUTED = "rcs(age, c(40, 60, 80)) + gcs + lactate + sex + ward"
IMPUTATIONS = 600
# Ours, and the same in mgcv, where an ordered factor gives differences from the first level.
SMOOTHS = {
    "ward + s(age):ward": 'ward + s(age, by=ward, bs="cr")',
    "s(age) * sex": 'sex + s(age, bs="cr") + s(age, by=ordered(sex), bs="cr")',
}

_LRM = """
suppressMessages(library(rms))
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors=TRUE)
ranges <- datadist(data); options(datadist="ranges")
fit <- lrm(died ~ {model}, data=data, eps=1e-12, maxit=50)
tests <- anova(fit); effects <- summary(fit, antilog=FALSE)
cat(jsonlite::toJSON(digits=I(12), auto_unbox=TRUE, list(
  version=as.character(packageVersion("rms")), coefficients=unname(coef(fit)),
  errors=unname(sqrt(diag(vcov(fit)))),
  risks=unname(predict(fit, data[seq(1, nrow(data), by={every}), ], type="fitted")),
  test_names=rownames(tests), tests=unname(unclass(tests)[, ]),
  effect_names=rownames(effects), effects=unname(unclass(effects)[, c(4, 6, 7)])
)))
"""
_GAM = """
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors=TRUE)
fit <- mgcv::gam(died ~ {model}, binomial, data, method="REML")
cat(jsonlite::toJSON(digits=I(8), auto_unbox=TRUE, list(
  version=as.character(packageVersion("mgcv")), p=unname(summary(fit)$s.pv),
  log_odds=as.numeric(predict(fit))[seq(1, nrow(data), by={every})]
)))
"""
_MICE = """
suppressMessages({{library(rms); library(mice)}})
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors=TRUE, na.strings="")
data$curve <- rcspline.eval(data$age, c(40, 60, 80))[, 1]
imputed <- mice(data[c("died", "age", "curve", "gcs", "lactate", "sex", "ward")], m={count},
                seed=1, printFlag=FALSE)
pooled <- pool(with(imputed, glm(died ~ age + curve + gcs + lactate + sex + ward, binomial)))$pooled
cat(jsonlite::toJSON(digits=I(8), auto_unbox=TRUE, list(
  version=as.character(packageVersion("mice")), coefficients=pooled$estimate,
  errors=sqrt(pooled$t), between=pooled$b
)))
"""


def stays(rows, seed=1):
    """A curve, a skewed line, two categories, a dose that is often 0, and a score with ties."""
    rng = np.random.RandomState(seed)  # Unlike Generator's, its stream never changes.
    z = rng.normal(size=(4, rows)) + 0.6 * rng.normal(size=rows)
    age, lactate = (62 + 13 * z[0]).round(1), np.exp(0.5 + 0.4 * z[1]).round(2)
    gcs, dose = np.clip(11 - 3 * z[2], 3, 15).round(), np.maximum(z[3], 0).round(3)
    sex = np.where(rng.uniform(size=rows) < 0.6, "female", "male")
    ward = np.array(["cardiac", "medical", "surgical"])[
        np.digitize(z[1] + rng.normal(size=rows), [0, 1.2])
    ]
    logit = -1.2 + 0.02 * (age - 62) + 0.0006 * (age - 62) ** 2 - 0.12 * (gcs - 11)
    logit += 0.3 * (lactate - 1.8) + 0.3 * (sex == "male") + 0.4 * (ward == "medical") + 0.2 * dose
    died = (rng.uniform(size=rows) < expit(logit)).astype(int)
    columns = {"age": age, "lactate": lactate, "gcs": gcs, "dose": dose, "sex": sex, "ward": ward}
    return pl.DataFrame({**columns, "died": died})


def bent():
    """Age has another curve in each ward, and in each sex."""
    table, rng = stays(2000), np.random.RandomState(2)
    z, ward = (table["age"].to_numpy() - 62) / 15, table["ward"].to_numpy()
    logit = np.select([ward == "cardiac", ward == "medical"], [0.5 * z**2, np.sin(2 * z)], z) - 1.5
    logit += 0.4 * np.cos(1.5 * z) * (table["sex"] == "male").to_numpy()
    return table.with_columns(died=(rng.uniform(size=len(z)) < expit(logit)).astype(int))


def with_gaps(table, seed=1):
    """Missing at random: more often for survivors and the young."""
    rng = np.random.RandomState(seed)
    chance = expit(-0.9 - 0.7 * table["died"].to_numpy() - 0.02 * (table["age"].to_numpy() - 62))
    return table.with_columns(
        table[name].set(pl.Series(rng.uniform(size=len(chance)) < share * chance), None)
        for name, share in {"lactate": 1.2, "gcs": 0.8, "ward": 0.5, "sex": 0.3}.items()
    )


def _answer(table, script):
    with tempfile.TemporaryDirectory() as folder:
        data, program = Path(folder, "data.csv"), Path(folder, "fit.R")
        table.write_csv(data)
        program.write_text(script)
        return json.loads(subprocess.check_output(["Rscript", program, data]))


if __name__ == "__main__":
    answers = {
        name: _answer(stays(rows), _LRM.format(model=model, every=EVERY))
        for name, (rows, model) in FORMULAS.items()
    }
    answers["mice"] = _answer(with_gaps(stays(800)), _MICE.format(count=IMPUTATIONS))
    for ours, theirs in SMOOTHS.items():
        answers[ours] = _answer(bent(), _GAM.format(model=theirs, every=EVERY))
    ANSWERS.write_text(json.dumps(answers) + "\n")
