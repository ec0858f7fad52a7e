"""How often the validation metrics' 95 % intervals hold the truth, in simulation."""

from collections import defaultdict

import numpy as np
from scipy.special import expit, logit

from icurisk.models.folds import fold_numbers
from icurisk.validation.performance import paired_differences, performance
from icurisk.validation.statistics.calibration import hosmer_lemeshow
from icurisk.validation.statistics.logistic import fit_logistic
from icurisk.validation.statistics.smooth_calibration import calibration_curve
from tests.reference.validation_r import sample

THRESHOLD = 0.38
"""Near the balanced one, where sensitivity and precision tie and Event 1 is hardest to cover."""


def estimates(drawn, patients):
    found = performance(drawn.died, drawn.risks, patients, drawn.risks >= THRESHOLD)
    gaps = paired_differences(drawn.died, drawn.risks, drawn.other, patients)
    return found | {f"{name} difference": gap for name, gap in gaps.items()}


def population_values(stays=3_000_000):
    return {name: m["estimate"] for name, m in estimates(sample(stays, 0), None).items()}


def coverage(truth, stays, runs, stays_a_patient=1.0, clustered=True):
    """The share of runs whose interval holds the truth, by statistic."""
    hits = defaultdict(list)
    for run in range(1, runs + 1):
        drawn = sample(stays, run, stays_a_patient=stays_a_patient)
        patients = drawn.patients if clustered else None
        for name, metric in estimates(drawn, patients).items():
            hits[name].append(metric["low"] <= truth[name] <= metric["high"])
        curve = calibration_curve(drawn.died, drawn.risks, patients)
        true_curve = expit(-2 + 1.3 * (logit(curve["risk"]) + 1.8) / 1.6)
        inside = (curve["low"] <= true_curve) & (true_curve <= curve["high"])
        hits["calibration band"].append(inside.mean())
        test = hosmer_lemeshow(drawn.died, drawn.true_risks, patients)
        hits["Hosmer-Lemeshow accepts true risks"].append(test["p"] >= 0.05)
    return {name: float(np.mean(found)) for name, found in hits.items()}


def cross_validated_coverage(stays, runs):
    """Whether intervals from two repeats of 5 folds hold what the final model scores anew."""

    def design(drawn, seed):
        noise = np.random.default_rng([seed, 1]).normal(size=(len(drawn.died), 4))
        return np.column_stack([np.ones(len(noise)), logit(drawn.risks), noise])

    future = sample(100_000, 0)
    future_design, hits = design(future, 0), defaultdict(list)
    for run in range(1, runs + 1):
        drawn = sample(stays, run, stays_a_patient=2)
        values, risks = design(drawn, run), np.empty((2, stays))
        for repeat, fold in np.ndindex(2, 5):
            test = fold_numbers(drawn.died, drawn.patients, 5, repeat) == fold
            risks[repeat, test] = expit(
                values[test] @ fit_logistic(values[~test], drawn.died[~test])
            )
        truth = performance(future.died, expit(future_design @ fit_logistic(values, drawn.died)))
        for name, metric in performance(drawn.died, risks, drawn.patients).items():
            hits[name].append(metric["low"] <= truth[name]["estimate"] <= metric["high"])
    return {name: float(np.mean(found)) for name, found in hits.items()}


def run():
    truth = population_values()
    cases = {
        "500 stays": coverage(truth, 500, 2000),
        "2,000 stays": coverage(truth, 2000, 2000),
        "2,000 stays, 2 a patient": coverage(truth, 2000, 2000, 2),
        "the same, if patients were ignored": coverage(truth, 2000, 500, 2, clustered=False),
        "cross-validated, 2 a patient": cross_validated_coverage(2000, 600),
    }
    return [
        {"statistic": name} | {case: found.get(name) for case, found in cases.items()}
        for name in cases["500 stays"]
    ]
