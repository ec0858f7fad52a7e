"""Which stays train and which test. No patient is in both sets of a split."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Required, TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Ints
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.folds import fold_numbers
from icurisk.spec import ValidationOptions
from icurisk.validation.risk_column import user_column
lazy from icurisk.models.blend import INNER_FOLDS

LATEST_SHARE = 0.3
MAX_SITES = 250


class Scheme(TypedDict, total=False):
    """How the stays were split. Each kind of `split` has only its own keys."""

    split: Required[Literal["folds", "temporal", "site", "bootstrap", "external"]]
    seed: Required[int]
    folds: int
    repeats: int
    fold_column: str
    samples: int
    fixed_knots: bool
    """Whether the bootstrap samples kept the knots and fill-in values of the whole data."""
    sites: int
    first_day: str
    first_test_day: str
    last_day: str
    training_stays: int
    test_stays: int
    withheld: int
    """Earlier stays of the tested patients, which neither train nor test."""


@dataclass(frozen=True)
class Split:
    train: Ints
    test: Ints
    repeat: int = 0
    fold: str = "1"
    """What the table of held-out risks calls it."""


@dataclass(frozen=True)
class Plan:
    splits: list[Split]
    scheme: Scheme

    @cached_property
    def rows(self) -> Ints:
        """The stays that each repeat tests, once each, in ascending order."""
        return np.sort(np.concatenate([split.test for split in self.splits if split.repeat == 0]))

    @property
    def repeats(self) -> int:
        return self.splits[-1].repeat + 1


def plan_splits(data: Dataset, spec: ValidationOptions) -> Plan:
    """The splits depend on the stays and the seed alone, so that models can share them."""
    if spec.split == "bootstrap":
        raise UsageError(
            "--split bootstrap corrects one regression model for optimism, and holds no stay out. "
            "Use it with train, or choose folds, temporal or site."
        )
    if spec.split != "folds" and spec.repeats not in (None, 1):
        raise UsageError(f"--split {spec.split} is not random, so --repeats has no effect.")
    if spec.split == "folds" and spec.fold_column is not None:
        return _from_column(data, spec, spec.fold_column)
    return {"folds": _folds, "temporal": _temporal, "site": _by_site}[spec.split](data, spec)


def fold_splits(data: Dataset, folds: int, repeats: int, seed: int) -> list[Split]:
    died, patients = data.died, data.patients
    numbers = [fold_numbers(died, patients, folds, seed + repeat) for repeat in range(repeats)]
    return [
        Split(np.flatnonzero(number != fold), np.flatnonzero(number == fold), repeat, str(fold + 1))
        for repeat, number in enumerate(numbers)
        for fold in range(folds)
    ]


def _folds(data: Dataset, spec: ValidationOptions) -> Plan:
    died, patients, repeats = data.died, data.patients, spec.repeats or 1
    splits = fold_splits(data, spec.folds, repeats, spec.seed)
    for split in splits:
        where = f"without one of {spec.folds} folds"
        _check_training(died[split.train], patients[split.train], where)
    return Plan(splits, Scheme(split="folds", seed=spec.seed, folds=spec.folds, repeats=repeats))


def _from_column(data: Dataset, spec: ValidationOptions, column: str) -> Plan:
    if spec.repeats not in (None, 1):
        raise UsageError("The folds of --fold-column are not random, so --repeats has no effect.")
    place = f"{data.cohort.name}, column '{column}'"
    labels = user_column(data, column).cast(pl.String)
    if labels.has_nulls():
        raise InputError(f"{place}: stays without a fold: {labels.null_count():,}. Give each one.")
    names = labels.unique().sort().to_list()
    if not 2 <= len(names) <= MAX_SITES:
        raise InputError(f"{place}: 2 to {MAX_SITES} folds are needed, and it has {len(names):,}.")
    folds = data.stays.select("patient_id", fold=labels).unique(maintain_order=True)
    divided = folds.filter(pl.col("patient_id").is_duplicated())["patient_id"]
    if len(divided):
        raise InputError(
            f"{place}: patients with stays in more than one fold: {divided.n_unique():,}, such as "
            f"'{divided[0]}'. A model would be tested on patients that it has seen. Put all the "
            "stays of a patient in one fold."
        )
    died, patients = data.died, data.patients
    splits = [replace(_hold_out((labels == n).to_numpy(), patients), fold=n) for n in names]
    for split in splits:
        _check_training(died[split.train], patients[split.train], f"outside fold '{split.fold}'")
    scheme = Scheme(split="folds", seed=spec.seed, folds=len(names), repeats=1, fold_column=column)
    return Plan(splits, scheme)


def _temporal(data: Dataset, spec: ValidationOptions) -> Plan:
    if data.cohort.source.dates == "shifted":
        raise UsageError(
            f"{data.cohort.name} shifts each patient's dates at random, so its stays cannot be put "
            "in order of time. Use --split folds."
        )
    days = _required(data, "admitted_at", "temporal", "date").dt.date()
    first_late = days.sort()[int(len(days) * (1 - LATEST_SHARE))]
    late = (days >= first_late).to_numpy()
    died, patients = data.died, data.patients
    split = _hold_out(late, patients)
    _check_training(died[split.train], patients[split.train], f"before {first_late}")
    if died[late].sum() in (0, late.sum()):
        raise InputError(
            f"The {late.sum():,} stays from {first_late} on have {died[late].sum():,} deaths; "
            "deaths and survivors are both needed. Use --split folds."
        )
    scheme: Scheme = {
        "split": "temporal",
        "seed": spec.seed,
        "first_day": str(days.min()),
        "first_test_day": str(first_late),
        "last_day": str(days.max()),
        "training_stays": len(split.train),
        "test_stays": len(split.test),
        "withheld": len(late) - len(split.train) - len(split.test),
    }
    return Plan([split], scheme)


def _by_site(data: Dataset, spec: ValidationOptions) -> Plan:
    names, site = np.unique(_required(data, "site", "site", "site"), return_inverse=True)
    if not 2 <= len(names) <= MAX_SITES:
        raise InputError(
            f"{data.cohort.name}: --split site needs 2 to {MAX_SITES} sites, and there are "
            f"{len(names):,}. Check --site, or use --split folds."
        )
    died, patients = data.died, data.patients
    splits = [
        replace(_hold_out(site == at, patients), fold=str(name)) for at, name in enumerate(names)
    ]
    for name, split in zip(names, splits, strict=True):
        _check_training(died[split.train], patients[split.train], f"outside site '{name}'")
    return Plan(splits, Scheme(split="site", seed=spec.seed, sites=len(names)))


def _hold_out(tested: Bools, patients: Ints) -> Split:
    """Test the marked stays, and train on patients who have none of them."""
    involved = np.bincount(patients, tested)[patients] > 0
    return Split(np.flatnonzero(~involved), np.flatnonzero(tested))


def _required(data: Dataset, field: str, split: str, option: str) -> pl.Series:
    values = data.stays[field]
    if values.has_nulls():
        some = values.null_count() < len(values)
        fix = "Fill them in, or use --split folds" if some else f"Name the column with --{option}"
        raise InputError(
            f"{data.cohort.name}: --split {split} needs each stay's {option}, and "
            f"{values.null_count():,} of {len(values):,} stays have none. {fix}."
        )
    return values


def _check_training(died: Ints, patients: Ints, where: str) -> None:

    deaths = len(np.unique(patients[died == 1]))
    survivors = len(np.unique(patients)) - deaths
    if min(deaths, survivors) < INNER_FOLDS:
        raise InputError(
            f"Training needs at least {INNER_FOLDS} patients who died and {INNER_FOLDS} who "
            f"survived; {where} there are {deaths:,} and {survivors:,}. Use more stays."
        )
