"""The guard against a table's predictors that were recorded after the outcome."""

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.errors import InputError, UsageError, suggestion
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.dataset import Dataset
from icurisk.sources.names import named
from icurisk.spec import ReadingOptions

# The best published ICU scores reach about 0.93.
_SUSPECT_AUROC = 0.95
_MIN_CLASS_SIZE = 10
# A level is suspect when it has at most one in so many of the deaths (or survivors) that the other
# stays' rate would give it, and that rate would give it at least so many. Real groups of very low
# risk are common and those of near-certain death are rare, hence the two pairs.
_DEATHS_ONE_IN, _DEATHS_EXPECTED = 500, 50
_SURVIVORS_ONE_IN, _SURVIVORS_EXPECTED = 100, 30


def refuse_leaks(data: Dataset, options: ReadingOptions) -> None:
    """Stop at predictors that almost reveal the outcome, unless `options.confirm` names them.

    Only a table's own predictors are examined: every other feature set is cut off at its window.
    """
    if data.feature_set.name != "table":
        return
    names = [column.name for column in data.features.columns]
    for name in options.confirm:
        if not named(*names)(name):
            raise UsageError(f"'{name}' (--confirm) is not a predictor. {suggestion(name, names)}")
    died, confirmed = data.died, named(*options.confirm)
    suspects = {
        column.name: sign
        for column, values in zip(data.features.columns, data.features.values.T, strict=True)
        if not confirmed(column.name) and (sign := _sign_of_leak(column, values, died))
    }
    if suspects:
        signs = "; ".join(f"'{name}' ({sign})" for name, sign in list(suspects.items())[:3])
        more = f" and {len(suspects) - 3} more" if len(suspects) > 3 else ""
        raise InputError(
            f"{data.cohort.name}: the outcome is almost revealed by {signs}{more}. Leave out "
            "what was recorded later. To keep what was truly known in time, give "
            f"--confirm {','.join([*options.confirm, *suspects])}."
        )


def _sign_of_leak(column: Column, values: Floats, died: Ints) -> str | None:
    # Being missing is a level too, and the last: only the dead have a cause of death.
    levels, stays = np.unique(values, return_counts=True)
    deaths = np.zeros(len(levels))
    fatal, counts = np.unique(values[died == 1], return_counts=True)
    deaths[np.searchsorted(levels, fatal)] = counts
    survivors = stays - deaths
    ordered = ~np.isnan(levels) & (column.levels is None)

    for found, one_in, least, word in (
        (deaths, _DEATHS_ONE_IN, _DEATHS_EXPECTED, "died"),
        (survivors, _SURVIVORS_ONE_IN, _SURVIVORS_EXPECTED, "survived"),
    ):
        expected = stays * _rate_elsewhere(found, stays, ordered)
        for level in np.flatnonzero((expected >= least) & (found * one_in <= expected)):
            return (
                f"where it is {_label(column, levels[level])}, {found[level]:,.0f} of "
                f"{stays[level]:,} {word}"
            )

    if column.levels is None:
        auroc = _suspect_auroc(deaths[ordered], survivors[ordered])
    else:
        # Small levels are pooled, or their chance rates would look predictive.
        large = stays >= 2 * _MIN_CLASS_SIZE
        deaths, survivors = (np.append(n[large], n[~large].sum()) for n in (deaths, survivors))
        order = np.argsort(deaths / np.maximum(deaths + survivors, 1))
        auroc = _suspect_auroc(deaths[order], survivors[order])
    return None if auroc is None else f"alone it has an AUROC of {auroc:.3f}"


def _rate_elsewhere(found: Floats, stays: Ints, ordered: Bools) -> Floats:
    """The rate among all other stays, or at a number's neighbouring values if that is lower.

    A good score's lowest value may well have no deaths, but then the next has few.
    """
    rate: Floats = (found.sum() - found) / np.maximum(stays.sum() - stays, 1)
    if ordered.sum() > 1:
        near_found, near_stays = (
            np.convolve(counts[ordered], (1, 0, 1))[1:-1] for counts in (found, stays)
        )
        rate[ordered] = np.minimum(rate[ordered], near_found / near_stays)
    return rate


def _suspect_auroc(deaths: Floats, survivors: Floats) -> float | None:
    """The AUROC of ordered counts, either way, if it is two standard errors above the limit."""
    fewer = min(deaths.sum(), survivors.sum())
    if fewer < _MIN_CLASS_SIZE:
        return None
    outranked = np.cumsum(survivors) - survivors / 2
    auroc = float(deaths @ outranked / (deaths.sum() * survivors.sum()))
    auroc = min(max(auroc, 1 - auroc), 1.0)
    error = np.sqrt(auroc * (1 - auroc) / fewer / 2)
    return auroc if auroc - 2 * error > _SUSPECT_AUROC else None


def _label(column: Column, level: float) -> str:
    if np.isnan(level):
        return "empty"
    return f"{level:g}" if column.levels is None else repr(column.levels[int(level)])
