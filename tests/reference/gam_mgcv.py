"""Simulated inputs for the GAM's tests. Run this file, with R and mgcv, to renew gam_mgcv.json."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

ANSWERS = Path(__file__).with_suffix(".json")
EVERY = 20
"""Only every twentieth row's answers are kept."""

SMOOTHS = "s(x0,bs='cr') + s(x1,bs='cr') + s(x2,bs='cr') + s(x3,bs='cr') + s(x4,bs='cr')"
# Rows, seed, the estimator's settings, and the same model for mgcv.
CASES = {
    "small": (1000, 1, {}, f"{SMOOTHS} + x5 + factor(x6)"),
    "large": (6000, 2, {}, f"{SMOOTHS} + x5 + factor(x6)"),
    "coarse": (1000, 3, {"basis_size": 5}, SMOOTHS.replace(")", ",k=5)") + " + x5 + factor(x6)"),
    "shrunk": (1000, 4, {"shrink": True}, f"{SMOOTHS}, select=TRUE"),
}

_SCRIPT = """
suppressMessages(library(mgcv))
data <- read.csv(commandArgs(TRUE)[1])
fit <- gam(died ~ {model}, family=binomial, data=data, method="REML")
kept <- seq(1, nrow(data), by={every})
terms <- predict(fit, data[kept, ], type="terms", se.fit=TRUE)
tests <- summary(fit)
cat(jsonlite::toJSON(digits=I(6), auto_unbox=TRUE, list(
  version=as.character(packageVersion("mgcv")), risks=unname(fitted(fit)[kept]), edf=sum(fit$edf),
  smooth_edf=unname(tests$edf), smooth_p=unname(tests$s.pv),
  parametric_p=unname(as.vector(tests$pTerms.pv)),
  function1=unname(terms$fit[, "s(x1)"]), error1=unname(terms$se.fit[, "s(x1)"])
)))
"""


def inputs(name):
    """A line, a U, a wave, a skewed hinge, noise, a linear term and a category."""
    rows, seed, _, model = CASES[name]
    rng = np.random.RandomState(seed)  # Unlike Generator's, its stream never changes.
    z = rng.normal(size=(rows, 6)) + 0.3 * rng.normal(size=(rows, 1))
    level = rng.choice(3, size=rows, p=[0.5, 0.3, 0.2])
    logit = 0.7 * z[:, 0] + 0.4 * z[:, 1] ** 2 + 0.4 * np.sin(2 * z[:, 2]) - 2
    logit += 0.6 * np.maximum(z[:, 3], 0) + 0.15 * z[:, 5] + 0.2 * level
    z[:, 3] = np.exp(z[:, 3])
    values = np.column_stack([z, level]) if "x6" in model else z[:, :5]
    return values, (rng.uniform(size=rows) < expit(logit)).astype(int)


def _answer(name):
    values, died = inputs(name)
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "data.csv"), Path(folder, "fit.R")
        names = [f"x{index}" for index in range(values.shape[1])]
        pl.DataFrame(values, names, orient="row").with_columns(died=died).write_csv(table)
        script.write_text(_SCRIPT.format(model=CASES[name][3], every=EVERY))
        return json.loads(subprocess.check_output(["Rscript", script, table]))


if __name__ == "__main__":
    ANSWERS.write_text(json.dumps({name: _answer(name) for name in CASES}) + "\n")
