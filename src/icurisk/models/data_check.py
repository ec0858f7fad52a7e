"""The one check of data against a model, for the whole batch and for each site.

It can stop a run, or name a site whose inputs are lacking. It never changes a value.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtr, bdtrc, ndtri

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import dictionary
from icurisk.errors import InputError, listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.findings import Finding
from icurisk.models.profile import QUANTILES, Summary, stay_values
from icurisk.models.shift import shift_findings, simulation_findings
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
# A site lacks an input that most stays elsewhere have, or has far less of one that nearly all have.
_MOST, _NEARLY_ALL, _SHARE_GAP = 0.5, 0.8, 0.3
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
    sites = _sites(data)
    confirmed = named(*options.confirm)
    faults = {
        each.name: fault
        for each in inputs
        if not confirmed(each.name) and (fault := _fault(model, data, each, sites))
    }
    if faults:
        raise InputError(_refusal(data.cohort.name, faults, options))
    unfit = _unfit_sites(model, data, inputs, sites, options)
    findings = [
        *simulation_findings(model, data),
        *data.features.remarks,
        *shift_findings(model, data, found),
        *_counted_findings(model, data),
    ]
    if unfit:
        reasons = listing((f"{site} ({why})" for site, why in unfit.items()), most=4)
        findings.append(Finding("unfit_sites", f"Inputs are lacking at these sites: {reasons}."))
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


def _sites(data: Dataset) -> dict[str, pl.Series]:
    """The rows of each site, where there are several."""
    by_site = data.stays.select("site").with_row_index().drop_nulls().group_by("site").agg("index")
    if by_site.height < 2:
        return {}
    return dict(zip(*by_site.sort("site"), strict=True))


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
    # A third value of a yes/no column has no meaning, so there even one stay can be common.
    yes_or_no = len(codes) == 2 and len(new) >= common * len(numbers)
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
    usual = f"in training, nine in ten lay from {low:.4g} to {high:.4g}"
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


def _unfit_sites(
    model: "RiskModel",
    data: Dataset,
    inputs: list[_Input],
    sites: dict[str, pl.Series],
    options: ReadingOptions,
) -> dict[str, str]:
    lacking: dict[str, list[str]] = {}
    stays, confirmed = len(data.rows), named(*options.confirm)
    for name, trained, present in _presence(model, data, inputs) if sites else ():
        total = int(present.sum())
        for site, rows in sites.items() if trained > 0 and not confirmed(name) else ():
            size, own = len(rows), int(present[rows].sum())
            others = (total - own) / (stays - size)
            usual = max(trained, others)
            far_less = others - own / size > _SHARE_GAP and usual >= _NEARLY_ALL
            absent = own == 0 and others > 0 and usual >= _MOST
            if (absent or far_less) and bdtr(own, size, min(others, 0.99)) < _ALPHA / len(sites):
                share = "all" if own == 0 else f"{size - own:,} of"
                text = f"{name} is missing for {share} its {size:,} stays"
                lacking.setdefault(site, []).append(text)
    return {site: listing(reasons, most=3) for site, reasons in sorted(lacking.items())}


def _presence(
    model: "RiskModel", data: Dataset, inputs: list[_Input]
) -> Iterator[tuple[str, float, pl.Series]]:
    """Each input's name, the share of training stays that had it, and the stays that have it."""
    if not data.feature_set.day_one:
        yield from (
            (each.name, each.trained["measured"], each.values.is_not_null()) for each in inputs
        )
        return
    # A score's item can come from several event variables, such as a cuff or an arterial line.
    by_variable = {column.variable: index for index, column in enumerate(model.columns)}
    for name, index in by_variable.items():
        present = pl.Series(~np.isnan(data.features.values[:, index]))
        yield name, 1 - float(model.profile.missing[index]), present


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
