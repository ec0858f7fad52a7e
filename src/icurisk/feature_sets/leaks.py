"""The guard against a table's predictors that were recorded after the outcome."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats, Ints
from icurisk.clinical.recorded_late import recorded_late
from icurisk.errors import InputError, UsageError, listing, suggestion
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.dataset import Dataset
from icurisk.sources.names import confirm_flag, named
from icurisk.spec import ReadingOptions

# The best published ICU scores reach about 0.93.
_SUSPECT_AUROC = 0.95
_MIN_CLASS_SIZE = 10
# A level is suspect when it has at most one in so many of the deaths that the other stays' rate
# would give it, and that rate would give it at least so many. Groups of very low risk are common.
_DEATHS_ONE_IN, _DEATHS_EXPECTED = 500, 50
# These two judge the upper limit of the count, so that a few wrong outcomes do not hide a leak.
# Few real groups hold a quarter of all stays at so low a risk, and almost none are so fatal.
_DEATHS_ONE_IN_IF_LARGE, _LARGE_SHARE = 25, 0.25
_SURVIVORS_ONE_IN = 8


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
    if suspects := suspected_leaks(data, options):
        signs = listing((f"'{name}' ({sign})" for name, sign in suspects.items()), most=12)
        raise InputError(
            f"{data.cohort.name}: the outcome may leak through {signs}. Leave out "
            "what was recorded later. To keep what was truly known in time, give "
            f"{confirm_flag(*options.confirm, *suspects)}."
        )


def suspected_leaks(data: Dataset, options: ReadingOptions) -> dict[str, str]:
    """Why each suspect column is one. Without both deaths and survivors, only names can tell."""
    died, patients, confirmed = data.died, data.patients, named(*options.confirm)
    suspects, has_both = {}, 0 < died.sum() < len(died)
    for column, values in zip(data.features.columns, data.features.values.T, strict=True):
        if confirmed(column.name):
            continue
        rows = _once_a_patient(patients, values, died) if has_both else slice(0)
        if has_both and (sign := _sign_of_leak(column, values[rows], died[rows])):
            suspects[column.name] = f"it almost reveals the outcome: {sign}"
        elif what := recorded_late(column.name):
            suspects[column.name] = f"its name suggests {what}, which is not known at admission"
    return suspects


def _once_a_patient(patients: Ints, values: Floats, died: Ints) -> Ints | slice:
    """A patient's rows with one value and outcome are a single piece of evidence."""
    if patients.max() + 1 == len(patients):
        return slice(None)
    rows = pl.DataFrame({"patient": patients, "value": values, "died": died})
    return np.flatnonzero(rows.select(pl.struct(pl.all()).is_first_distinct()).to_numpy())


def _sign_of_leak(column: Column, values: Floats, died: Ints) -> str | None:
    # Being missing is a level too, and the last: only the dead have a cause of death.
    levels, stays = np.unique(values, return_counts=True)
    deaths = np.zeros(len(levels))
    fatal, counts = np.unique(values[died == 1], return_counts=True)
    deaths[np.searchsorted(levels, fatal)] = counts
    survivors = stays - deaths
    ordered = ~np.isnan(levels) & (column.levels is None)

    for level, sign in _extreme_levels(deaths, stays, ordered):
        return f"where it is {_label(column, levels[level])}, {sign}"
    # A day of death has many values, each rare. Together they are one group.
    for usual in dict.fromkeys((*np.flatnonzero(np.isnan(levels)), stays.argmax())):
        two_deaths, two_stays = (np.array([n.sum() - n[usual], n[usual]]) for n in (deaths, stays))
        for level, sign in _extreme_levels(two_deaths, two_stays, np.zeros(2, dtype=bool)):
            if level == 0:
                return f"where it is not {_label(column, levels[usual])}, {sign}"

    if column.levels is None:
        auroc = _suspect_auroc(deaths[ordered], survivors[ordered])
    else:
        # Small levels are pooled, or their chance rates would look predictive.
        large = stays >= 2 * _MIN_CLASS_SIZE
        deaths, survivors = (np.append(n[large], n[~large].sum()) for n in (deaths, survivors))
        order = np.argsort(deaths / np.maximum(deaths + survivors, 1))
        auroc = _suspect_auroc(deaths[order], survivors[order])
    return None if auroc is None else f"alone it has an AUROC of {auroc:.3f}"


def _extreme_levels(deaths: Floats, stays: Ints, ordered: Bools) -> Iterator[tuple[int, str]]:
    """The levels at which almost nobody dies, or almost nobody survives."""
    survivors = stays - deaths
    expected = stays * _rate_elsewhere(deaths, stays, ordered)
    safe = (expected >= _DEATHS_EXPECTED) & (deaths * _DEATHS_ONE_IN <= expected)
    large = stays >= _LARGE_SHARE * stays.sum()
    safe |= large & (_upper_limit(deaths) * _DEATHS_ONE_IN_IF_LARGE <= expected)
    expected = stays * _rate_elsewhere(survivors, stays, ordered)
    for level in np.flatnonzero(safe | (_upper_limit(survivors) * _SURVIVORS_ONE_IN <= expected)):
        yield int(level), f"{deaths[level]:,.0f} of {stays[level]:,} died"


def _upper_limit(count: Floats) -> Floats:
    """Close to the one-sided 95 % limit of a Poisson count."""
    return count + 1.64 * np.sqrt(count) + 2.5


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
