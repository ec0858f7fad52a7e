"""Formulas: the bootstrap beside R's `rms::validate`, and the coverage of pooled intervals.

`formula:speed` needs Rscript with rms, and ICURISK_DATA. `formula:coverage` needs neither.
"""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
from scipy.special import expit

from icurisk.feature_sets.columns import Column
from icurisk.models.formula.estimator import FormulaModel
from icurisk.models.formula.syntax import parse_formula
from icurisk.models.recipes.formula import choose_recipes, for_reading
from icurisk.models.training import train_model, training_data
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec
from icurisk.validation.optimism import bootstrap_optimism

SAMPLES = 200
FORMULA = (
    "hospdead ~ rcs(age, 4) * sex + dzgroup + ca + num.co + scoma + rcs(meanbp, 5) + rcs(hrt, 4) "
    "+ rcs(resp, 4) + rcs(temp, 4) + rcs(sod, 4) + rcs(log(crea), 4) + rcs(wblc, 4)"
)
_RMS = """
suppressMessages(library(rms))
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors=TRUE); set.seed(1)
took <- system.time(found <- validate(lrm({formula}, data=data, x=TRUE, y=TRUE), B={samples}))
cat(took[["elapsed"]], sum(took[1:2]), 0.5 + found["Dxy", 5] / 2, found["Slope", 5])
"""


def speed():
    """The fit and its bootstrap on complete cases. Neither program's start or reading is timed."""
    path = Path(os.environ["ICURISK_DATA"], "tables", "support2.csv")
    script = _RMS.format(formula=FORMULA, samples=SAMPLES)
    answer = subprocess.check_output(["Rscript", "-", path], input=script, text=True)
    found = {"rms::validate": list(map(float, answer.split()[-4:]))}
    for jobs in (1, 2):
        spec = load_spec(formula=FORMULA, incomplete="drop", repeats=SAMPLES, jobs=jobs)
        (recipe,) = choose_recipes(["formula"], spec)
        spec = for_reading([recipe], spec)
        data = training_data(read_cohort(path, spec), recipe, spec)
        start, cpu = time.perf_counter(), time.process_time()
        model = train_model(recipe, data, spec)
        corrected = bootstrap_optimism(recipe, data, spec, model, {})["corrected"]
        found[f"icurisk, --jobs {jobs}"] = [
            time.perf_counter() - start,
            time.process_time() - cpu,
            *(corrected[name]["estimate"] for name in ("auroc", "calibration_slope")),
        ]
    headings = ("seconds", "CPU seconds", "corrected AUROC", "corrected slope")
    return [
        {"program": name, **dict(zip(headings, row, strict=True))} for name, row in found.items()
    ]


def coverage(runs=1000, stays=500):
    """Simulated stays whose values are missing at random, more often for survivors."""
    truth = {"age": 0.5, "lactate": 0.4, "gcs": -0.5, "ward b": 0.5, "ward c": -0.3, "noise": 0.0}
    columns = [Column(name, name) for name in ("age", "lactate", "gcs")]
    columns += [Column("ward", "ward", ("a", "b", "c")), Column("noise", "noise")]
    formula = parse_formula("age + lactate + gcs + ward + noise")
    slopes, covered, estimates = np.array(list(truth.values())), [], []
    for run in range(int(runs)):
        rng = np.random.default_rng(run)
        z = 0.8 * rng.normal(size=(5, stays)) + 0.6 * rng.normal(size=stays)
        z[1], z[3] = np.exp(z[1] / 2), np.digitize(z[3], [0, 0.8])
        died = rng.random(stays) < expit(slopes @ [*z[:3], z[3] == 1, z[3] == 2, z[4]] - 1.5)
        chance = expit(-0.7 - 0.7 * died - 0.5 * z[0])
        z[rng.random(z.shape) < np.outer([0, 1, 0.7, 0.5, 0.7], chance)] = np.nan
        model = FormulaModel(formula, columns, imputations=20, seed=run).fit(z.T, died)
        ratios = [term["odds_ratio"] for term in model.summary_["coefficients"]["terms"]]
        estimate, low, high = np.log([list(ratio.values()) for ratio in ratios]).T
        covered.append((low <= slopes) & (slopes <= high))
        estimates.append(estimate)
    found = zip(truth, slopes, np.mean(estimates, axis=0), np.mean(covered, axis=0), strict=True)
    return [
        dict(zip(("term", "truth", "mean estimate", "coverage"), r, strict=True)) for r in found
    ]


def run(part="speed", *arguments):
    return {"speed": speed, "coverage": coverage}[part](*arguments)
