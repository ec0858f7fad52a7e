"""Multiple imputation by chained equations, and a rule without donors for new stays."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.columns import MIN_MISSING
from icurisk.models.formula.design import Design

ROUNDS, DONORS = 5, 5
"""As in R's mice."""

# On standardised columns, for each row. They keep the levels of a category solvable together.
_RIDGE, _FILL_RIDGE = 1e-5, 1e-3


def completed_sets(
    design: Design, found: Floats, died: Floats, count: int, seed: int
) -> Iterator[Floats]:
    """Copies of the quantities `found`, in which each missing value is some other stay's.

    Each input is regressed on the outcome and the other inputs, with their splines, and with the
    product of the outcome and each input that is part of an interaction. Donors are matched on
    the predicted mean, under coefficients drawn from their posterior.
    """
    owners = np.array([quantity["input"] for quantity in design.quantities])
    parts = [(column, part) for column in design.columns for part in column.parts]
    skipped = [part.quantity for c, part in parts if c.role == "smooth" and part.curved]
    used = np.setdiff1d(np.arange(len(found)), skipped)
    interacting = sorted({p.quantity for c, p in parts if len(c.parts) > 1 and not p.curved})
    sources = np.array([*used, *interacting], dtype=int)
    by_outcome = np.arange(len(sources)) >= len(used)
    spread = np.nanstd(found, axis=1, keepdims=True)
    standard = (found - np.nanmean(found, axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
    absent = {o: np.isnan(found[owners == o][0]) for o in np.unique(owners).tolist()}
    gaps = {o: (np.flatnonzero(a), np.flatnonzero(~a)) for o, a in absent.items() if a.any()}

    for number in range(count):
        random = np.random.default_rng([seed, number])
        table = np.vstack([standard[sources], np.ones(len(died)), died - died.mean()])
        table[:-2][by_outcome] *= table[-1]
        donors: dict[int, Ints] = {
            o: random.choice(known, len(lacking)) for o, (lacking, known) in gaps.items()
        }

        def give(owner: int, table: Floats = table, donors: dict[int, Ints] = donors) -> Ints:
            own, lacking = np.flatnonzero(owners[sources] == owner), gaps[owner][0]
            factor = np.where(by_outcome[own, None], table[-1, lacking], 1.0)
            table[np.ix_(own, lacking)] = standard[np.ix_(sources[own], donors[owner])] * factor
            return own

        own_rows = {owner: give(owner) for owner in gaps}
        gram = table @ table.T
        for _ in range(ROUNDS if len(gaps) > 1 else 1):
            for owner, own in own_rows.items():
                levels = len(design.levels.get(owner, ()))
                targets = own[: levels if levels > 2 else 1]
                donors[owner] = _matched(table, gram, own, targets, *gaps[owner], random)
                give(owner)
                gram[own] = table[own] @ table.T
                gram[:, own] = gram[own].T
        complete = found.copy()
        for owner, (lacking, _known) in gaps.items():
            complete[np.ix_(owners == owner, lacking)] = found[
                np.ix_(owners == owner, donors[owner])
            ]
        yield complete


def _matched(
    table: Floats,
    gram: Floats,
    own: Ints,
    targets: Ints,
    lacking: Ints,
    known: Ints,
    random: np.random.Generator,
) -> Ints:
    """For each of the rows `lacking`, one of the `known` rows with a close predicted mean."""
    others = np.delete(np.arange(len(table)), own)
    unknown = table[:, lacking]
    seen = gram - unknown @ unknown.T
    precision = seen[np.ix_(others, others)] + _RIDGE * len(known) * np.eye(len(others))
    root = np.linalg.inv(np.linalg.cholesky(precision))
    scores = root @ seen[np.ix_(others, targets)]
    residual = np.maximum(seen[targets, targets] - (scores**2).sum(axis=0), 0)
    error = np.sqrt(residual / random.chisquare(max(len(known) - len(others), 1)))
    slopes = np.zeros((len(targets), len(table)))
    slopes[:, others] = scores.T @ root
    drawn = (scores + error * random.standard_normal(scores.shape)).T @ root
    # Without the jitter, the same few of many tied stays would give every value.
    means = (slopes @ table)[:, known] + 1e-7 * random.random((len(targets), len(known)))
    wanted = drawn @ unknown[others]
    count = min(DONORS, len(known))
    nearest: Ints
    if len(targets) > 1:
        nearest = np.reshape(KDTree(means.T).query(wanted.T, count)[1], (-1, count))
    else:
        nearest = _nearest_on_a_line(means[0], wanted[0], count)
    donors: Ints = known[
        nearest[np.arange(len(lacking)), random.integers(count, size=len(lacking))]
    ]
    return donors


def _nearest_on_a_line(means: Floats, wanted: Floats, count: int) -> Ints:
    """As a tree's query, in a fifth of the time: the nearest are neighbours in sorted order."""
    order = np.argsort(means)
    ordered = means[order]
    first = np.searchsorted((ordered[:-count] + ordered[count:]) / 2, wanted)
    return np.asarray(order[first[:, None] + np.arange(count)])


def fill_slopes(covariance: Floats) -> Floats:
    """Each quantity's regression on all the others. Together they give the conditional mean."""
    spread = np.sqrt(np.diag(covariance))
    inverse = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 1e-12)
    correlation = covariance * np.outer(inverse, inverse)
    np.fill_diagonal(correlation, 1 + _FILL_RIDGE)
    precision = np.linalg.inv(correlation)
    slopes = -precision / np.diag(precision)[:, None] * np.outer(spread, inverse)
    np.fill_diagonal(slopes, 0)
    return np.asarray(slopes)


def common_rows(design: Design, values: Floats) -> Bools:
    """Rows without a rare level or flag. A covariance with one would give away that stay's row."""
    common = np.ones(len(values), dtype=bool)
    for position, ordered in design.ordered.items():
        distinct, counts = np.unique(ordered, return_counts=True)
        if position in design.levels or len(distinct) <= MIN_MISSING:
            common &= ~np.isin(values[:, position], distinct[counts < MIN_MISSING])
    return common
