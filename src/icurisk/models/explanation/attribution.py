"""Dividing the distance from the usual risk to a stay's own among the measured variables."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, logit, logsumexp

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.series import positions
from icurisk.models.checks.profile import QUANTILES
from icurisk.models.explanation.shapley import shapley_values
from icurisk.models.explanation.variables import Variables
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions

# Pairs of orders. A ward has many stays, and derived series need a copy of the stay at each step.
_PAIRS, _PAIRS_WITH_DERIVED, _PAIRS_AT_ANY_HOUR = 32, 4, 2


class Attribution(NamedTuple):
    """The arrays have an entry for each of the `Variables`."""

    typical_logit: float
    contributions: Floats
    """In log odds, from the typical stay."""
    points: Floats
    """In percentage points, from the usual risk."""


def attribute(
    variables: Variables, rows: Floats, usual_risks: Floats, cohort: Cohort
) -> list[Attribution]:
    """`rows` are the features of the cohort's stays.

    A typical stay has nothing abnormal, so its risk is far below the usual one. Each variable is
    therefore measured from the harm that it does on average, scaled so that this gap closes.
    """
    references = np.stack([variables.reference_for(row) for row in rows])
    if variables.derived.any():
        stays = (cohort.take(np.array([stay])) for stay in range(len(rows)))
        found = np.vstack(
            list(map(partial(_through_derived, variables), rows, references, stays, strict=True))
        )
    else:
        pairs = _PAIRS_AT_ANY_HOUR if variables.model.any_hour else _PAIRS
        found = shapley_values(variables.logit, rows, references, variables.of_column, pairs)
    hazards = (_usual_hazards(variables) + 1e-12) * ~variables.hidden
    known = ~np.isnan(references) | ~np.isnan(rows)
    attributions = []
    for stay, (own, usual) in enumerate(
        zip(variables.logit(rows), logit(usual_risks), strict=True)
    ):
        typical = float(own - found[stay].sum())
        shares = hazards * (np.bincount(variables.of_column, known[stay]) > 0)
        from_usual = found[stay] - (usual - typical) * shares / (shares.sum() or 1)
        attributions.append(Attribution(typical, found[stay], _in_points(from_usual, usual, own)))
    return attributions


def changes(variables: Variables, before: Floats, now: Floats) -> list[Floats]:
    """For each stay, the percentage points that each variable adds between two of its rows."""
    found = shapley_values(variables.logit, now, before, variables.of_column, pairs=1)
    return list(map(_in_points, found, variables.logit(before), variables.logit(now), strict=True))


def _in_points(log_odds: Floats, start: float, end: float) -> Floats:
    """Parts of a step in log odds as the same parts of that step in risk."""
    if abs(end - start) < 1e-9:
        return log_odds * float(100 * expit(end) * expit(-end))
    return log_odds * float(100 * (expit(end) - expit(start)) / (end - start))


def _usual_hazards(variables: Variables) -> Floats:
    """By how much each variable's spread in training raises the log of the mean odds."""
    model, count = variables.model, len(variables.names)
    quantiles, is_category = model.profile.quantiles, variables.is_category
    levels = np.where(is_category, quantiles.round(), quantiles)
    middle = levels[QUANTILES.index(0.5)]
    moved: Bools = variables.of_column == np.arange(count)[:, None, None]
    rows = np.where(moved, levels, middle).reshape(-1, len(middle))
    effects = variables.logit(rows).reshape(count, -1) - variables.logit(middle[None])
    weights = np.diff([0, *np.convolve(QUANTILES, [0.5, 0.5], "valid"), 1])
    hazards: Floats = np.maximum(logsumexp(effects, axis=1, b=weights), 0)
    return hazards


def _through_derived(variables: Variables, row: Floats, reference: Floats, stay: Cohort) -> Floats:
    """Shapley values in which organ scores and ratios follow the variables that they come from.

    They are computed again at each step, with the training mean for the readings of every variable
    that has not yet had its turn.
    """
    model, width = variables.model, len(variables.of_column)
    owner = {
        name: position
        for name in model.inputs
        if (position := variables.position_of(name)) is not None
        and "mean" in model.profile.case_mix[name]
    }
    usual = [0.0 if name == "MechVent" else model.profile.case_mix[name]["mean"] for name in owner]
    events = stay.events.filter(pl.col("hours") <= model.hours)
    source = positions(events["variable"], list(owner))
    events, source = events.filter(source >= 0), source[source >= 0]
    variable: Ints = np.array(list(owner.values()), dtype=int)[source]

    def logit_of(rows: Floats) -> Floats:
        copies = len(rows)
        own = rows[:, width:][:, variable] > 0
        values = np.where(own, events["value"].to_numpy(), np.array(usual)[source])
        copied = events[np.tile(np.arange(events.height), copies)].with_columns(
            stay=np.repeat(np.arange(copies, dtype=np.uint32), events.height), value=values.ravel()
        )
        cohort = replace(stay.with_events(copied), stays=stay.stays[[0] * copies], diagnoses=None)
        rebuilt = model.dataset(cohort, ReadingOptions(hours=model.hours))[0].features.values
        return variables.logit(np.where(variables.derived, rebuilt, rows[:, :width]))

    # A last column for each variable tells whether it has had its turn.
    count = len(variables.names)
    return shapley_values(
        logit_of,
        np.append(row, np.ones(count))[None],
        np.append(reference, np.zeros(count))[None],
        np.append(variables.of_column, np.arange(count)),
        _PAIRS_WITH_DERIVED,
    )
