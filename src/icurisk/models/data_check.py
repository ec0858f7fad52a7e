"""The one check of data against a model, for the whole batch and for each site.

It can stop a run, or name a site whose inputs are lacking. It never changes a value.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtrc, ndtri

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import dictionary
from icurisk.errors import InputError, listing
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.unknown_codes import USUAL_CODES
from icurisk.findings import Finding
from icurisk.models.profile import QUANTILES, Summary, stay_values
from icurisk.models.shift import shift_findings, simulation_findings
from icurisk.models.site_gaps import lacking_sentence, site_rows, sites_lacking_inputs
from icurisk.models.unit_changes import (
    Change,
    Reference,
    changed_unit,
    changes_of,
    far_values,
    usual_changes,
)
from icurisk.models.usual_values import lacking_usual
from icurisk.sources.names import named
from icurisk.sources.table.headers import column_variable, recognise
from icurisk.spec import ReadingOptions

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

_ALPHA = 0.001
# New levels are common from this share of a batch, or of one site, above what training foretells.
_COMMON, _COMMON_AT_A_SITE, _BY_CHANCE = 0.05, 0.25, 0.01
_MOST_FAULTS = 8


class DataCheck(NamedTuple):
    findings: list[Finding]
    """What to know before relying on the risks."""
    unfit_sites: dict[str, str]
    """The sites whose risks cannot be compared with the others', each with the reason."""


@dataclass(frozen=True)
class _Input:
    name: str
    trained: Summary
    quantiles: Floats
    values: pl.Series
    """One for each stay: a number or a level, or null."""


def check_data(model: "RiskModel", data: Dataset, options: ReadingOptions) -> DataCheck:
    """Stop where a unit or a coding has changed. `data` is as `model.dataset` gives it."""
    found = stay_values(data)
    inputs = [
        _Input(name, trained, _quantiles(model, name), found.values[name])
        for name, trained in model.profile.case_mix.items()
        if name in found.values
    ]
    sites = site_rows(data.stays)
    confirmed = named(*options.confirm)
    faults = {
        each.name: fault
        for each in inputs
        if not confirmed(each.name) and (fault := _fault(model, data, each, sites))
    }
    if faults:
        raise InputError(_refusal(data.cohort.name, faults, options))
    unfit = sites_lacking_inputs(data, _trained_shares(model, options), found)
    findings = [
        *simulation_findings(model, data),
        *data.features.remarks,
        *shift_findings(model, data, found),
        *_counted_findings(model, data),
    ]
    if unfit:
        findings.append(Finding("unfit_sites", lacking_sentence(unfit)))
    return DataCheck(findings, unfit)


def _quantiles(model: "RiskModel", name: str) -> Floats:
    trained = model.profile.case_mix[name]
    if "quantiles" in trained:
        return np.array(trained["quantiles"])
    # Format 1 holds quantiles by feature column, and of an event variable only its mean and SD.
    names = [column.name for column in model.columns]
    if name in names:
        return model.profile.quantiles[:, names.index(name)]
    mean, sd = trained.get("mean", 0.0), trained.get("sd")
    if not sd or mean <= 0 or (name in dictionary() and dictionary()[name].plausible[0] < 0):
        return np.full(len(QUANTILES), np.nan)
    variance = np.log1p((sd / mean) ** 2)
    lognormal: Floats = mean * np.exp(np.sqrt(variance) * ndtri(QUANTILES) - variance / 2)
    return lognormal


def _fault(
    model: "RiskModel", data: Dataset, each: _Input, sites: dict[str, pl.Series]
) -> str | None:
    """The sites go first, so that the message names the one whose export is at fault."""
    at_sites = {
        site: fault
        for site, rows in sites.items()
        if (fault := _changed(model, data, each, each.values[rows], rows, _COMMON_AT_A_SITE))
    }
    if at_sites and len(at_sites) < len(sites):
        return f"at {listing(at_sites, most=4)}, {next(iter(at_sites.values()))}"
    whole = _changed(model, data, each, each.values, None, _COMMON)
    return whole or next(iter(at_sites.values()), None)


def _changed(
    model: "RiskModel",
    data: Dataset,
    each: _Input,
    values: pl.Series,
    rows: pl.Series | None,
    common: float,
) -> str | None:
    # A reader has given the levels of any other feature set the dictionary's own names.
    own_columns = model.feature_set == "table"
    if "levels" in each.trained:
        new = data.new_levels.get(each.name)
        if new is None or not own_columns:
            return None
        new = (new if rows is None else new[rows]).drop_nulls()
        return _new_levels(model, each, new, values.count() + len(new), common)
    if not values.count() or not values.dtype.is_numeric():
        return None
    numbers = values.drop_nulls().to_numpy()
    codes = _codes(each) if own_columns else None
    recoded = _new_codes(numbers, codes, common) if codes else None
    if named(*model.reading.get("confirm", ()))(each.name):
        numbers = numbers[~np.isin(numbers, USUAL_CODES)]
    return recoded or _other_unit(model, each, numbers)


def _new_levels(
    model: "RiskModel", each: _Input, new: pl.Series, stays: int, common: float
) -> str | None:
    levels = each.trained["levels"]
    # Good and Turing: new levels are about as common as those that training saw only once.
    once = 1.5 / (model.training["stays"] * each.trained["measured"])
    expected = sum(share for share in levels.values() if share < once)
    if not _is_common(len(new), stays, common, expected):
        return None
    return (
        f"{len(new):,} of {stays:,} stays have a level that was not in training "
        f"({_most_common(new)}). Spell the levels as in training: "
        f"{listing(map(repr, sorted(levels, key=lambda level: -levels[level])), most=10)}."
    )


def _is_common(count: int, stays: int, common: float, expected: float = 0.0) -> bool:
    if count == 0 or count < (common + 3 * expected) * stays:
        return False
    return bool(bdtrc(count - 1, stays, min(_BY_CHANCE + 3 * expected, 1)) < _ALPHA)


def _codes(each: _Input) -> list[float] | None:
    """The few values of a column that holds codes, such as 0 and 1."""
    if "codes" in each.trained or "quantiles" in each.trained:
        return each.trained.get("codes")
    # In format 1: only two values give the greatest variance that their range and mean allow.
    low, high = each.quantiles[[0, -1]]
    mean, sd = each.trained.get("mean", 0.0), each.trained.get("sd") or 0.0
    two_values = len(set(each.quantiles)) == 2 and 0 < (mean - low) * (high - mean) <= sd**2
    return [low, high] if two_values and sd**2 < 1.02 * (mean - low) * (high - mean) else None


def _new_codes(numbers: Floats, codes: list[float], common: float) -> str | None:
    new = numbers[~np.isin(numbers, codes)]
    # Where 0 and 1 became 1 and 2, a rare yes shows only as a few 2s, with no 0 beside them.
    moved = len(new) > 0 and not np.isin(codes, numbers).all()
    yes_or_no = len(codes) == 2 and (moved or len(new) >= common * len(numbers))
    if not (yes_or_no or _is_common(len(new), len(numbers), max(common, 2 * _COMMON))):
        return None
    found, known = (listing(f"{code:g}" for code in np.unique(c)) for c in (new, np.array(codes)))
    return (
        f"{len(new):,} of {len(numbers):,} stays have {found}, but training had only {known}. "
        "Code the column as in training."
    )


def _other_unit(model: "RiskModel", each: _Input, numbers: Floats) -> str | None:
    reference = Reference.of(each.quantiles)
    if reference is None:
        return None
    median = float(each.quantiles[QUANTILES.index(0.5)])
    meaning = recognise(each.name)
    variable = column_variable(meaning.variable) if meaning and not meaning.points else None
    if model.feature_set == "table" or variable is None:
        known = changes_of(variable, median) if variable else ()
        changes, far = (*known, *usual_changes()), far_values(reference, numbers)
    else:
        # The size of an event also follows how it is charted, as urine by the hour or the shift.
        variable = each.name if each.name in dictionary() else variable
        changes, far = changes_of(variable, median), numbers[:0]
    change = changed_unit(reference, numbers, changes)
    low, high = each.quantiles[[1, -2]]
    usual = f"in training, most lay from {low:.4g} to {high:.4g}"
    if change:
        return f"values lie near {np.median(numbers[numbers != 0]):.4g}; {usual}. {_advice(change)}"
    if len(far):
        change = changed_unit(reference, far, changes)
        return (
            f"{len(far):,} of {len(numbers):,} values lie near {np.median(far):.4g}; {usual}. "
            + (_advice(change) if change else "Give them in the unit and on the scale of training.")
        )
    return None


def _advice(change: Change) -> str:
    factor = max(change.factor, 1 / change.factor)
    size = f"{factor:,.0f}" if factor >= 100 else f"{factor:.3g}"
    step = f"{'divided' if change.factor > 1 else 'multiplied'} by {size}"
    units = change.units
    if change.offset:
        step, units = "converted", ("°C", "°F") if change.factor > 1 else ("°F", "°C")
    cause = f": they seem to be in {units[1]}, and training in {units[0]}" if units else ""
    return f"They would fit if {step}{cause}."


def _refusal(source: str, faults: dict[str, str], options: ReadingOptions) -> str:
    lines = [f"- '{name}': {fault}" for name, fault in faults.items()][:_MOST_FAULTS]
    return "\n".join(
        [
            f"{source} does not fit the model.",
            *lines,
            "Correct the data, or its stated unit. If it is right as it is, give "
            f"--confirm {','.join([*options.confirm, *faults])}.",
        ]
    )


def _trained_shares(model: "RiskModel", options: ReadingOptions) -> dict[str, float]:
    """The share of training stays that had each input, apart from those that are confirmed."""
    columns = zip(model.columns, model.profile.missing.tolist(), strict=True)
    shares = {column.variable: 1 - missing for column, missing in columns}
    if not FEATURE_SETS[model.feature_set].day_one:
        shares = {name: each["measured"] for name, each in model.profile.case_mix.items()}
    return {name: share for name, share in shares.items() if not named(*options.confirm)(name)}


def _counted_findings(model: "RiskModel", data: Dataset) -> Iterator[Finding]:
    for name, levels in data.new_levels.items():
        if count := levels.count():
            yield Finding(
                "new_levels",
                f"In '{name}', {count:,} stay{'s' * (count > 1)} had a category new to the model, "
                f"treated as missing: {_most_common(levels)}.",
            )
    counts = {name: int(rows.sum()) for name, rows in lacking_usual(model, data).items()}
    if counts:
        stays = listing(f"{name} ({count:,})" for name, count in counts.items())
        yield Finding(
            "usual_values",
            "Some stays lack an input that nearly all training stays had, and get the risk of its "
            f"usual value: {stays}.",
        )


def _most_common(levels: pl.Series) -> str:
    counts = Counter(levels.drop_nulls().sort()).most_common()
    return listing((repr(level) for level, _ in counts), most=4)
