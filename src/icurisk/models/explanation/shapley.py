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
    logit: Callable[[Floats], Floats], row: Floats, reference: Floats, variable_of_column: Ints
) -> Floats:
    """One row's. Each order is also walked backwards, which is exact for two-way interactions."""
    count = int(variable_of_column.max()) + 1
    forwards = random_orders(int(np.clip(2000 // count, 2, 64)), count, seed=0)
    orders = np.concatenate([forwards, count - 1 - forwards])
    rows = np.broadcast_to(row, (len(orders), len(row)))
    values: Floats = path_contributions(logit, rows, reference, variable_of_column, orders).mean(0)
    return values
