"""The default model at other hours, with gaps, under sicker readings, and in other hospitals.

`travel` runs the parts inside challenge set A, and `travel:PART` runs one. `set_b` and `eicu` only
confirm a finished design, so they must be asked for by name. ICURISK_DATA names the data's folder.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks import accuracy
from benchmarks.accuracy import ENSEMBLE, FOLD_SEEDS, FOLDS, learner_logits, shown
from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.feature_sets.hourly.moments import features_at
from icurisk.feature_sets.hourly.signals import pooled, signal
from icurisk.models.course import risks_at
from icurisk.models.folds import fold_numbers
from icurisk.models.hourly_blend import COMPLETE
from icurisk.models.landmarks import learners_of
from icurisk.models.monotone.roles import hourly_roles, seldom_recorded
from icurisk.models.soft_labels import soft_labels_of
from icurisk.models.training import fit_blend, train_model, training_data
from icurisk.parallel import parallel_map
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec
from icurisk.validation.performance import paired_differences
from icurisk.validation.statistics.metrics import auroc

HOURS = (1, 3, 6, 12, 18, 24, 36, 48)
COMPARED_HOURS = (6, 12, 24, 48)
NAME, TIME, VALUE = pl.col("variable"), pl.col("hours"), pl.col("value")
VITALS = [name for name in variables() if signal(pooled().get(name, name)).feed == "vital signs"]
GAPS = {
    "No labs": NAME.is_in([name for name, entry in variables().items() if entry.lab]),
    "No blood gases": NAME.is_in(["pH", "PaO2", "PaCO2", "SaO2"]),
    "No GCS": NAME == "GCS",
    "No urine": NAME == "Urine",
    "No ventilation or FiO2": NAME.is_in(["MechVent", "FiO2"]),
    "No vital signs": NAME.is_in(VITALS),
    "Nothing in hours 12 to 24": TIME.is_between(12, 24, closed="right"),
    "Nothing in hours 24 to 36": TIME.is_between(24, 36, closed="right"),
    "Nothing in hours 36 to 48": TIME > 36,
}
# Chosen apart from the model's own scales.
GROSS = {
    "HR": (35, 170),
    "SysBP": (60, 230),
    "DiasBP": (25, 140),
    "MeanBP": (40, 160),
    "RespRate": (5, 45),
    "Temp": (33, 41),
    "Saturation": (75,),
    "GCS": (3,),
    "Urine": (0,),
    "FiO2": (1,),
    "PaO2": (45,),
    "PaCO2": (18, 90),
    "pH": (7.1, 7.65),
    "Lactate": (10,),
    "BUN": (120,),
    "Creatinine": (7,),
    "Na": (118, 162),
    "K": (2.2, 7),
    "HCO3": (10, 48),
    "Glucose": (35, 600),
    "Mg": (0.6, 6),
    "HCT": (15, 62),
    "Platelets": (15,),
    "WBC": (0.5, 50),
    "Albumin": (1.4,),
    "Bilirubin": (20,),
    "ALP": (900,),
    "ALT": (3000,),
    "AST": (3000,),
    "TroponinI": (50,),
    "TroponinT": (10,),
    "Cholesterol": (50,),
}
LIFE_THREATENING = (
    *(("pH", 6.9), ("K", 8.5), ("Lactate", 15), ("Glucose", 20), ("Na", 105), ("PaO2", 35)),
    *(("HR", 25), ("HR", 200), ("NISysABP", 45), ("NIMAP", 30), ("Temp", 42.5), ("GCS", 3)),
)


@cache
def source(*paths):
    files = [Path(os.environ["ICURISK_DATA"], path) for path in paths]
    return read_cohort(files, Spec(), until_hours=120)


def challenge(*sets):
    return source(*(f"physionet2012/set-{name}.tar.gz" for name in sets))


@cache
def set_a():
    return training_data(challenge("a"), ENSEMBLE, Spec())


def folds():
    return fold_numbers(set_a().died, None, FOLDS, FOLD_SEEDS[0])


@cache
def fold_blends():
    def one(fold):
        rows = np.flatnonzero(folds() != fold)
        return fit_blend(ENSEMBLE, set_a(), Spec(seed=fold), rows, every_hour=True)

    return parallel_map(one, range(FOLDS), None, "Cross-validating")


def held_out(cohort, hour=48):
    """The risks of a changed copy of set A, each from the model that never saw its stay."""
    own, stays = set_a().features, np.arange(cohort.stays.height)
    values = features_at(cohort, own.inputs, own.columns, (stays, np.full(len(stays), hour)))
    risks = np.empty(len(values))
    for fold, blend in enumerate(fold_blends()):
        risks[folds() == fold] = expit(blend.logit(values[folds() == fold]))
    return risks


def trained_with_gap(cohort):
    """The learners of a complete record, trained on this cohort. They rank as their blend does."""
    data = training_data(cohort, ENSEMBLE, Spec())
    values, died = data.features.values, data.died
    columns, inputs = data.features.columns, data.features.inputs
    roles = hourly_roles(columns, inputs, seldom_recorded(values, columns, inputs))
    days = (data.stays[name].to_numpy() for name in ("hospital_days", "survival_days"))
    labels = soft_labels_of(died, *days)

    def logits(train, test, seed):
        learners = learners_of(COMPLETE, roles, 1.0, seed, noise=1.0, networks=True).values()
        fitted = (one.fit(values[train], died[train], labels[train]) for one in learners)
        return np.mean([one.decision_function(values[test]) for one in fitted], axis=0)

    return expit(accuracy.held_out(logits, FOLD_SEEDS[:1])[0])


def changed(events):
    return challenge("a").with_events(events)


def judged(died, risks, other=None, name=""):
    row = {"AUROC": f"{auroc(died, risks):.3f}", "O/E": f"{died.mean() / risks.mean():.2f}"}
    if other is None:
        return row | ({name: None, "Difference": None} if name else {})
    difference = shown(paired_differences(died, risks[None], other[None])["auroc"], "+.3f")
    return row | {name: f"{auroc(died, other):.3f}", "Difference": difference}


def rich_risks(cohort, hour):
    """From the unconstrained ensemble on the `rich` features, trained for that hour alone."""
    data = training_data(cohort, ENSEMBLE, Spec(hours=float(hour), set="rich"))
    return expit(learner_logits(data, seeds=FOLD_SEEDS[:1])[0].mean(-1))


def without_leak(cohort):
    """The challenge withholds the respiratory rate from stays that are ventilated, even later."""
    return cohort.with_events(cohort.events.filter(NAME != "RespRate"))


def hours(cohort=None, shown_hours=HOURS):
    cohort = cohort or challenge("a")
    for hour in shown_hours:
        other = rich_risks(cohort, hour) if hour in COMPARED_HOURS else None
        yield {"Hour": hour} | judged(set_a().died, held_out(cohort, hour), other, "`--set rich`")


def no_leak():
    """Neither model has the respiratory rate. The default learns nothing from it in any case."""
    return hours(without_leak(challenge("a")), COMPARED_HOURS)


def gaps():
    """At hour 48, against the same model trained on data that has the gap."""
    for name, removed in GAPS.items():
        cohort = changed(challenge("a").events.filter(~removed))
        other = trained_with_gap(cohort)
        yield {"Gap": name} | judged(set_a().died, held_out(cohort), other, "Trained with the gap")


def charting():
    """The same stays, as other hospitals would have recorded them."""
    events, before = challenge("a").events, held_out(challenge("a"))
    vital, line = NAME.is_in(VITALS), {"SysABP": "NISysABP", "DiasABP": "NIDiasABP", "MAP": "NIMAP"}

    def renamed(names):
        return NAME.cast(pl.String).replace(names).cast(pl.Categorical)

    def every(step, which):
        first = pl.struct("stay", "variable", period=TIME // step).is_first_distinct()
        return events.sort("stay", "hours").filter(~which | first)

    repeats = [events.filter(vital).with_columns(TIME + minutes / 60) for minutes in (5, 10, 15)]
    ways = {
        "Every pressure by cuff": events.with_columns(renamed(line)),
        "Haemoglobin for haematocrit": events.with_columns(
            renamed({"HCT": "Hemoglobin"}),
            value=pl.when(NAME == "HCT").then(VALUE / 3).otherwise(VALUE),
        ),
        "Vital signs four times as often": pl.concat([events, *repeats]),
        "Vital signs every 4 hours": every(4, vital),
        "GCS every 12 hours": every(12, NAME == "GCS"),
        "Labs once a day": every(24, GAPS["No labs"]),
    }
    for name, own in ways.items():
        risks = held_out(changed(own))
        moved = f"{100 * np.median(np.abs(risks - before)):.2f}"
        yield {"Charting": name} | judged(set_a().died, risks) | {"Median change, points": moved}
    early = held_out(changed(ways["Labs once a day"]), 24)
    yield {"Charting": "Labs once a day, at hour 24"} | judged(set_a().died, early)


def directions():
    """The share of stays whose risk at hour 48 falls by more than a twentieth."""
    events, before = challenge("a").events, held_out(challenge("a"))

    def falls(where, value):
        moved = events.with_columns(value=pl.when(where).then(value).otherwise(VALUE))
        return f"{(held_out(changed(moved)) < 0.95 * before).mean():.2%}"

    for name, values in GROSS.items():
        own = NAME.is_in([source for source in signal(name).sources if source != "Hemoglobin"])
        latest = own & (TIME.max().over("stay", "variable") == TIME)
        for value in values:
            yield {
                "Variable": name,
                "Moved to": value,
                "Throughout": falls(own, value),
                "Latest reading": falls(latest, value),
            }
    yield {"Change": "Creatinine doubled", "Risk falls": falls(NAME == "Creatinine", 2 * VALUE)}


def dangers():
    """One new reading at hour 48, in every stay."""
    events, before = challenge("a").events, held_out(challenge("a"))
    for name, value in LIFE_THREATENING:
        new = pl.select(
            stay=pl.int_range(len(before), dtype=pl.UInt32),
            hours=48.0,
            variable=pl.lit(name, pl.Categorical),
            value=float(value),
        )
        after = held_out(changed(pl.concat([events, new], how="diagonal")))
        yield {
            "New reading": f"{name} {value}",
            "Median risk": f"{np.median(before):.1%} to {np.median(after):.1%}",
            "Risk falls": f"{(after < 0.95 * before).mean():.2%}",
        }


def trained(cohort, **options):
    spec = Spec(**options)
    return train_model(ENSEMBLE, training_data(cohort, ENSEMBLE, spec), spec)


def in_unit(model, cohort, hour):
    """The rows, outcomes and risks of the stays that are in the unit at this hour."""
    eligible = exclusion_reasons(cohort, hour, keep_short_stays=False).is_null()
    rows = np.flatnonzero((eligible & cohort.stays["died"].is_not_null()).to_numpy())
    risks = risks_at(model, cohort, rows, np.full(len(rows), float(hour)))["risk"].to_numpy()
    return rows, cohort.stays["died"].gather(rows).to_numpy().astype(int), risks


def set_b():
    """At each hour as published, and then with no respiratory rate for either model."""
    model = trained(challenge("a"))
    for rate, read in (("yes", lambda cohort: cohort), ("no", without_leak)):
        a, b = read(challenge("a")), read(challenge("b"))
        for hour in COMPARED_HOURS:
            _, died, risks = in_unit(model, b, hour)
            rich = trained(a, set="rich", hours=hour)
            other = rich.risk(rich.dataset(b, Spec(hours=hour))[0].features.values)
            row = {"Respiratory rate": rate, "Hour": hour}
            yield row | judged(died, risks, other, "`--set rich`")


def eicu():
    """Trained on sets A and B. APACHE IVa is compared at hour 24, on the stays that have it."""
    cohort, model = source("eicu-export"), trained(challenge("a", "b"))
    stays = pl.read_csv(Path(os.environ["ICURISK_DATA"], "eicu-export", "stays.csv.gz"))
    by_id = dict(stays.select(pl.col("stay_id").cast(pl.String), "apache").iter_rows())
    apache = np.array([by_id[stay] for stay in cohort.stays["stay_id"]], dtype=float)
    # The challenge holds only such stays.
    lasts_two_days = exclusion_reasons(cohort, 48, keep_short_stays=False).is_null().to_numpy()
    for hour in (6, 12, 24, 48, 72, 96, 120):
        rows, died, risks = in_unit(model, cohort, hour)
        long = lasts_two_days[rows]
        counts = {"Hour": hour, "Stays": len(died), "Deaths": int(died.sum())}
        ratio = f"{died[long].mean() / risks[long].mean():.2f}"
        yield counts | judged(died, risks) | {"O/E in stays of 48 hours or more": ratio}
    rows, died, risks = in_unit(model, cohort, 24)
    has = apache[rows] >= 0
    counts = {"Stays with APACHE IVa": int(has.sum()), "Deaths": int(died[has].sum())}
    yield counts | judged(died[has], risks[has], apache[rows][has], "APACHE IVa")


PARTS = {part.__name__: part for part in (hours, no_leak, gaps, charting, directions, dangers)}


def run(*parts):
    every = PARTS | {"set_b": set_b, "eicu": eicu}
    return [row for name in parts or PARTS for row in every[name]()]
