"""The ensemble's accuracy on the `rich` features and on a table.

ICURISK_DATA names the data's folder. `set_b` and `mimic` also score the default model of events,
whose other figures come from `travel`.

`accuracy` runs every part but `set_b`, and `accuracy:PART` runs one. Set B only confirms a
finished design, so it must be asked for by name.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import _tuned_lightgbm as peer
from icurisk.feature_sets.encoding import category_positions
from icurisk.feature_sets.rich.signals import ORGANS
from icurisk.models.ensemble import base_learners
from icurisk.models.folds import fold_numbers
from icurisk.models.learners.base_learner import column_roles
from icurisk.models.recipes import get_recipe
from icurisk.models.soft_labels import soft_labels_of
from icurisk.models.training import fit_blend, train_model, training_data
from icurisk.parallel import parallel_map
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec
from icurisk.validation.performance import paired_differences, performance
from icurisk.validation.statistics.assessment import repeated_patients
from icurisk.validation.statistics.metrics import auroc

# The design was chosen on the folds of seeds 0 to 2.
FOLD_SEEDS = (100, 101, 102)
FOLDS = 5
SUPPORT_PREDICTORS = (
    *("age", "sex", "dzgroup", "num.co", "ca", "scoma", "hday", "meanbp", "wblc", "hrt", "resp"),
    *("temp", "pafi", "alb", "bili", "crea", "sod", "ph", "glucose", "bun", "urine"),
)
SUPPORT_SUBSETS = 10
ENSEMBLE = get_recipe("ensemble")
HEADINGS = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "calibration_slope": "Calibration slope",
    "observed_expected": "Observed/expected",
    "event1": "Event 1",
}


@cache
def source(*path):
    return read_cohort(Path(os.environ["ICURISK_DATA"], *path), Spec(), until_hours=48)


@cache
def rich_data(hours=48.0):
    spec = Spec(hours=float(hours), set="rich")
    return training_data(source("physionet2012", "set-a.tar.gz"), ENSEMBLE, spec)


def held_out(logits_of, seeds=FOLD_SEEDS):
    """Repeats by stays of set A, from a function of the training rows, test rows and a seed."""
    folds = [fold_numbers(rich_data().died, None, FOLDS, seed) for seed in seeds]
    tests = [(repeat, fold == k) for repeat, fold in enumerate(folds) for k in range(FOLDS)]

    def one(seed):
        test = tests[seed][1]
        return logits_of(np.flatnonzero(~test), np.flatnonzero(test), seed)

    found = parallel_map(one, range(len(tests)), None, "Cross-validating")
    logits = np.empty((len(folds), len(folds[0]), *found[0].shape[1:]))
    for place, values in zip(tests, found, strict=True):
        logits[place] = values
    return logits


def shown(estimate, form=".3f"):
    return "{estimate:{0}} ({low:{0}} to {high:{0}})".format(form, **estimate)


def scores(died, logits, *names, patients=None, predicted=None):
    found = performance(died, expit(logits), patients, predicted)
    return {HEADINGS[name]: shown(found[name]) for name in ("auroc", "auprc", *names)}


def gains(died, logits, other):
    found = paired_differences(died, expit(logits), expit(other))
    return {f"{HEADINGS[n]} difference": shown(found[n], "+.4f") for n in ("auroc", "auprc")}


def cross_validation():
    """The whole procedure, inner folds included, against the peer on the same folds."""
    data, died = rich_data(), rich_data().died
    plain = peer.summaries(data.cohort)
    theirs = held_out(
        lambda train, test, seed: peer.logits(plain[train], died[train], plain[test], seed)
    )
    yield {"Model": "tuned LightGBM"} | scores(died, theirs, "calibration_slope")
    for name in ("logistic", "ensemble"):

        def logits(train, test, seed, name=name):
            blend = fit_blend(get_recipe(name), data, Spec(seed=seed), train)
            return blend.logit(data.features.values[test])

        ours = held_out(logits)
        yield {"Model": name} | scores(died, ours, "calibration_slope") | gains(died, ours, theirs)


def learner_logits(data, dropped=lambda column: False, soft=True, emphasis=True, seeds=FOLD_SEEDS):
    """Repeats by stays by learners. Their mean ranks as the blend does, without its inner folds."""
    kept = [i for i, column in enumerate(data.features.columns) if not dropped(column)]
    values, died = data.features.values[:, kept], data.died
    roles = column_roles([data.features.columns[i] for i in kept])
    roles |= {} if emphasis else {"emphasised": ()}
    days = (data.stays[name].to_numpy() for name in ("hospital_days", "survival_days"))
    target = soft_labels_of(died, *days) if soft else died

    def logits(train, test, seed):
        fitted = (
            learner.fit(values[train], died[train], target[train])
            for learner in base_learners(1, True, seed, **roles).values()
        )
        return np.column_stack([learner.decision_function(values[test]) for learner in fitted])

    return held_out(logits, seeds)


def ablation():
    data, organs = rich_data(), {organ.name for organ in ORGANS}
    course = ("part", "skew", "persistence", "late_trend")
    whole = learner_logits(data)
    yield {"Design": "whole"} | scores(data.died, whole.mean(-1))

    def row(design, logits):
        return {"Design": design} | gains(data.died, logits.mean(-1), whole.mean(-1))

    for index, name in enumerate(("trees", "linear model", "networks")):
        yield row(f"without the {name}", np.delete(whole, index, axis=-1))
    yield row("trees alone", whole[..., :1])
    for name, change in {
        "soft labels": {"soft": False},
        "emphasis and empty records": {"emphasis": False},
        "organ scores": {"dropped": lambda column: column.variable in organs},
        "eighths and shape": {"dropped": lambda c: c.name.partition(".")[2].startswith(course)},
    }.items():
        yield row(f"without {name}", learner_logits(data, **change))


def windows():
    for hours in (6.0, 12.0, 24.0, 48.0):
        yield {"Hours": hours} | scores(rich_data().died, learner_logits(rich_data(hours)).mean(-1))


@cache
def trained(feature_set):
    spec = Spec(set=feature_set)
    data = training_data(source("physionet2012", "set-a.tar.gz"), ENSEMBLE, spec)
    return train_model(ENSEMBLE, data, spec)


def external(feature_set, name, *path):
    model = trained(feature_set)
    data = model.dataset(source(*path), model.reading_spec(Spec()))[0].labelled()
    logits = model.logit(data.features.values)
    counts = {
        "Data": name,
        "Set": feature_set,
        "Stays": len(logits),
        "Deaths": int(data.died.sum()),
    }
    more = ("calibration_slope", "observed_expected", "event1")
    patients, predicted = repeated_patients(data), expit(logits) >= model.threshold
    return counts | scores(data.died, logits, *more, patients=patients, predicted=predicted)


def set_b():
    for feature_set in ("hourly", "rich"):
        yield external(feature_set, "set B", "physionet2012", "set-b.tar.gz")


def mimic():
    for feature_set in ("hourly", "rich"):
        yield external(feature_set, "MIMIC-IV demo", "mimic-iv-demo")


def support():
    """Every third row is held out. Smaller training sets are drawn from the other rows."""
    spec = Spec(outcome="hospdead", predictors=SUPPORT_PREDICTORS)
    table = read_cohort(Path(os.environ["ICURISK_DATA"], "tables", "support2.csv"), spec)
    data = training_data(table, ENSEMBLE, spec)
    values, died = data.features.values, data.died
    test, train = (
        np.flatnonzero((np.arange(len(died)) % 3 == 0) == side) for side in (True, False)
    )
    ridge = tuned_ridge(category_positions(data.features.columns))

    def both(rows):
        ours = fit_blend(ENSEMBLE, data, spec, rows).logit(values[test])
        theirs = clone(ridge).fit(values[rows], died[rows]).decision_function(values[test])
        return [auroc(died[test], expit(logits)) for logits in (ours, theirs)]

    for size, draws in ((300, SUPPORT_SUBSETS), (1000, SUPPORT_SUBSETS), (len(train), 1)):
        subsets = [np.random.default_rng(seed).permutation(train)[:size] for seed in range(draws)]
        ours, theirs = np.transpose(parallel_map(both, subsets, None, "Training"))
        yield {
            "Training rows": size,
            "Ensemble": f"{ours.mean():.3f}",
            "Ridge": f"{theirs.mean():.3f}",
            "Ensemble ahead": f"{(ours > theirs).sum()} of {draws}",
        }


def tuned_ridge(categorical):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(
        make_column_transformer((levels, list(categorical)), remainder=numbers),
        LogisticRegressionCV(
            Cs=np.logspace(-3, 1, 9),
            l1_ratios=(0,),
            scoring="neg_log_loss",
            solver="newton-cholesky",
            use_legacy_attributes=False,
        ),
    )


PARTS = {part.__name__: part for part in (cross_validation, ablation, windows, support, mimic)}


def run(*parts):
    every = PARTS | {"set_b": set_b}
    return [row for name in parts or PARTS for row in every[name]()]
