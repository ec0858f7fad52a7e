"""Shapley values of whole variables, for any function of feature rows."""

from collections.abc import Callable

import numpy as np

from icurisk.arrays import Floats, Ints

_CELLS_AT_ONCE = 2**21


def path_contributions(
    logit: Callable[[Floats], Floats],
    rows: Floats,
    reference: Floats,
    variable_of_column: Ints,
    orders: Ints,
) -> Floats:
    """What each variable adds as the reference becomes each row, one variable at a time.

    `orders` (rows by variables) gives the step at which each variable changes. A row's
    contributions add up to its logit minus the reference's, in any order; their mean over
    random orders is the Shapley value.
    """
    count = orders.shape[1]
    steps = np.arange(count)[:, None]
    size = max(_CELLS_AT_ONCE // (count * len(reference)), 1)
    logits = []
    for start in range(0, len(rows), size):
        block = slice(start, start + size)
        changed = orders[block, None, variable_of_column] <= steps
        mixed = np.where(changed, rows[block, None], reference)
        logits.append(logit(mixed.reshape(-1, len(reference))).reshape(-1, count))
    by_step = np.diff(np.concatenate(logits), prepend=logit(reference[None])[0])
    return np.take_along_axis(by_step, orders, axis=1)


def random_orders(paths: int, variables: int, seed: int) -> Ints:
    return np.random.default_rng(seed).permuted(np.tile(np.arange(variables), (paths, 1)), axis=1)


def shapley_values(
    logit: Callable[[Floats], Floats],
    rows: Floats,
    references: Floats,
    variable_of_column: Ints,
    pairs: int,
) -> Floats:
    """Rows by variables, each row from its own reference, over `pairs` of fixed random orders.

    A pair is an order and its reverse, which is exact for two-way interactions.
    """
    count = int(variable_of_column.max()) + 1
    forwards = random_orders(pairs, count, seed=0)
    orders = np.concatenate([forwards, count - 1 - forwards])
    differs = (rows != references) & ~(np.isnan(rows) & np.isnan(references))
    moving = [np.unique(variable_of_column[each]) for each in differs]
    # Only the variables that differ take a step, and each path starts at the reference.
    steps = [np.sort(orders[:, own], axis=1) for own in moving]

    def paths(stay: int) -> Floats:
        changed = orders[:, None, variable_of_column] <= steps[stay][:, :, None]
        mixed = np.where(changed, rows[stay], references[stay]).reshape(-1, rows.shape[1])
        return np.vstack([references[stay], mixed])

    values = np.zeros((len(rows), count))
    size = max(_CELLS_AT_ONCE // (len(orders) * count * rows.shape[1]), 1)
    for first in range(0, len(rows), size):
        stays = range(first, min(first + size, len(rows)))
        parts = list(map(paths, stays))
        logits = np.split(logit(np.concatenate(parts)), np.cumsum(list(map(len, parts))))
        for stay, found in zip(stays, logits, strict=False):
            gains = np.diff(found[1:].reshape(len(orders), -1), prepend=found[0])
            turns = orders[:, moving[stay]].argsort(axis=1).argsort(axis=1)
            values[stay, moving[stay]] = np.take_along_axis(gains, turns, axis=1).mean(axis=0)
    return values
