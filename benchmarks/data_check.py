"""Both error rates of the check of data against a model, on the open data in ICURISK_DATA.

`data_check:tables` uses SUPPORT2 and ORCHESTRA, and `data_check:events` the challenge and others.
"""

import os
from collections import Counter
from pathlib import Path

import polars as pl

import icurisk
from icurisk.errors import InputError
from icurisk.models.checks.data_check import check_data
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec

SIZES = (1, 5, 15, 50, 500)
# Factor and offset, from SUPPORT2's unit to another in common use.
CLINICAL = {
    "age": (12, 0),
    "meanbp": (1 / 7.50062, 0),
    "wblc": (1000, 0),
    "temp": (1.8, 32),
    "pafi": (1 / 7.50062, 0),
    "alb": (10, 0),
    "bili": (17.1, 0),
    "crea": (88.4, 0),
    "sod": (2.299, 0),
    "glucose": (1 / 18, 0),
    "bun": (1 / 2.8, 0),
    "urine": (0.001, 0),
}
CHANGES = {
    **CLINICAL,
    **dict.fromkeys(("slos", "hday", "dnrday"), (24, 0)),
    **dict.fromkeys(("charges", "totcst", "totmcst"), (0.001, 0)),
    **dict.fromkeys(("surv2m", "surv6m", "prg2m", "prg6m"), (100, 0)),
    **dict.fromkeys(("hrt", "resp"), (1 / 60, 0)),
    **dict.fromkeys(("diabetes", "dementia"), (1, 1)),
    "d.time": (1 / 365.25, 0),
    "edu": (12, 0),
    "scoma": (0.01, 0),
    # These have one unit, so they are tried with a slip of the decimal point.
    **dict.fromkeys(("ph", "sps", "aps", "avtisst", "num.co", "adlp", "adls", "adlsc"), (10, 0)),
}


def fitted(table, predictors, outcome):
    """Only its profile matters here, so the outcome is shuffled to get past the leak guard."""
    shuffled = table.with_columns(pl.col(outcome).shuffle(0))
    options = {"predictors": predictors, "confirm": predictors, "outcome": outcome}
    return icurisk.train(shuffled, model="boosting", jobs=1, **options).model


def refused(model, data):
    """The inputs at which the check stops."""
    reading = model.reading_spec(Spec(), data)
    try:
        cohort = read_cohort(data, reading, model.hours)
        check_data(model, model.dataset(cohort, reading)[0], reading)
    except InputError as error:
        if "does not fit the model" not in str(error):
            raise
        return str(error).rpartition("--confirm ")[2].rstrip(".").split(",")
    return []


def changed(table):
    return table.with_columns(pl.col(name) * a + b for name, (a, b) in CHANGES.items())


def noticed(model, table, where, draws):
    """Every column is changed at once, since the message names each that does not fit."""
    found, tried = Counter(), Counter()
    for size in SIZES:
        for seed in range(draws):
            batch = table.sample(size, seed=seed)
            found.update((name, size) for name in refused(model, batch))
            tried.update((name, size) for name in CHANGES if batch[name].count())
    groups = {name: [name] for name in CHANGES} | {"clinical": CLINICAL, "all": CHANGES}
    for label, names in groups.items():
        counts = ([sum(c[name, size] for name in names) for c in (found, tried)] for size in SIZES)
        shares = {
            f"{n} rows": f"{a / max(b, 1):.0%}" for n, (a, b) in zip(SIZES, counts, strict=True)
        }
        yield {f"Changed in {where}": label, **shares}


def subgroups(table):
    groups = {"all": table, "died": table.filter(hospdead=1), "lived": table.filter(hospdead=0)}
    for name in ("dzgroup", "ca", "sex"):
        groups |= {key[0]: rows for key, rows in table.group_by(name, maintain_order=True)}
    for name in ("age", "aps"):
        ordered = table.drop_nulls(name).sort(name, maintain_order=True)
        groups |= {f"lowest {name}": ordered.head(200), f"highest {name}": ordered.tail(200)}
    return groups


def false_stops(model, table, draws):
    groups = subgroups(table)
    for size in (*SIZES[:-1], None):
        batches = [
            rows.sample(size, seed=seed) if size else rows
            for rows in groups.values()
            for seed in range(draws if size else 1)
        ]
        stops = [names for rows in batches if (names := refused(model, rows))]
        yield {
            "Unchanged rows": size or "whole subgroup",
            "Batches": len(batches),
            "Stopped": len(stops),
            "At": ", ".join(name for names in stops for name in names),
        }


def support2(path, draws):
    table = pl.read_csv(path, infer_schema=False)
    numbers = pl.col(*CHANGES, "hospdead").str.strip_chars().cast(pl.Float64, strict=False)
    table = table.select(numbers, "dzgroup", "ca", "sex").sample(fraction=1, shuffle=True, seed=0)
    training, new = table.head(table.height // 2), table.tail(-(table.height // 2))
    model = fitted(training, list(CHANGES), "hospdead")
    yield from false_stops(model, new, draws)
    yield from noticed(model, changed(new), "new data", draws)
    yield from noticed(fitted(changed(training), list(CHANGES), "hospdead"), new, "training", draws)


def orchestra(path):
    table = pl.read_csv(path, infer_schema_length=None, null_values="NA")
    predictors = [
        *("Age", "LengthHospitalStayPriorUnitAdmission", "AdmissionSourceName"),
        *("AdmissionTypeName_pri", "Vasopressors_D1", "IsMechanicalVentilation1h"),
        *("CharlsonComorbidityIndex", "Saps3Points", "SofaScore"),
    ]
    for unit in sorted(table["Unit"].unique()):
        own = pl.col("Unit") == unit
        model = fitted(table.filter(~own), predictors, "HospitalDischargeName")
        yield {"ICU against the rest": unit, "Stops": ", ".join(refused(model, table.filter(own)))}


def events(folder):
    challenge = folder / "physionet2012"
    for features in ("rich", "saps2"):
        model = icurisk.train(challenge / "set-a.tar.gz", model="logistic", set=features).model
        others = ("eicu-export", "mimic-iii-demo", "mimic-iv-demo")
        for path in (challenge / "set-b.tar.gz", *(folder / name for name in others)):
            yield {"Set": features, "Data": path.name, "Stops": ", ".join(refused(model, path))}


def run(part="tables", draws=10):
    folder = Path(os.environ["ICURISK_DATA"])
    if part == "events":
        yield from events(folder)
        return
    yield from support2(folder / "tables" / "support2.csv", int(draws))
    yield from orchestra(folder / "tables" / "orchestra.csv")
