"""Whether one input of a model has changed its unit, its coding or its levels."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import bdtrc, ndtri

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import dictionary
from icurisk.clinical.headers import column_variable, recognise
from icurisk.errors import listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.unknown_codes import USUAL_CODES
from icurisk.models.checks.profile import QUANTILES, Summary, pair_of
from icurisk.models.checks.swapped_codes import swapped
from icurisk.models.checks.unit_changes import (
    Change,
    Reference,
    changed_unit,
    changes_of,
    far_values,
    usual_changes,
)
from icurisk.scores.catalogue import score_in_header
from icurisk.sources.names import named
lazy from icurisk.models.risk_model import RiskModel

_FEWEST_WITH_EVENTS = 3
_ALPHA = 0.001
# New levels are common from this share of a batch, or of one site, above what training foretells.
_COMMON, _COMMON_AT_A_SITE, _BY_CHANCE = 0.05, 0.25, 0.01
_MANY_ZEROS = 0.2
_POINTS = re.compile(r"(?i)score|points|(?<![a-z])pts\b|charlson|elixhauser")
_A_RISK = re.compile(r"(?i)prob|risk|mort|death|pred|%|percent|pct")


@dataclass(frozen=True)
class Input:
    name: str
    trained: Summary
    quantiles: Floats
    values: pl.Series
    """One for each stay: a number or a level, or null."""
    partners: dict[str, pl.Series]
    """What a column of two codes is set against."""


def trained_quantiles(model: RiskModel, name: str) -> Floats:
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


def find_fault(
    model: RiskModel, data: Dataset, each: Input, sites: dict[str, pl.Series]
) -> str | None:
    """The sites go first, so that the message names the one whose export is at fault."""
    at_sites = {
        site: fault
        for site, rows in sites.items()
        if (fault := _changed(model, data, each, each.values[rows], rows, _COMMON_AT_A_SITE))
    }
    flagged = np.zeros(len(each.values), dtype=bool)
    for site in at_sites:
        flagged[sites[site].to_numpy()] = True
    rest = pl.Series(np.flatnonzero(~flagged))
    # Small sites may each be too small to show what they show together.
    elsewhere = _changed(model, data, each, each.values[rest], rest, _COMMON)
    if not at_sites:
        return elsewhere
    first = next(iter(at_sites.values()))
    if elsewhere or flagged.all():
        return _changed(model, data, each, each.values, None, _COMMON) or first
    place = listing(at_sites, most=4)
    place = f"site{'s' * (len(at_sites) > 1)} {place}" if place[0].isdigit() else place
    return f"at {place}, {first}"


def _changed(
    model: RiskModel,
    data: Dataset,
    each: Input,
    values: pl.Series,
    rows: pl.Series | None,
    common: float,
) -> str | None:
    # A reader has given the levels of any other feature set the dictionary's own names.
    own_columns = model.feature_set == "table"
    if own_columns and (swap := _swapped(each, values, rows)):
        return swap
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
    if own_columns and not codes and (zeros := _new_zeros(model, each, numbers)):
        return zeros
    if named(*model.reading.get("confirm", ()))(each.name):
        numbers = numbers[~np.isin(numbers, USUAL_CODES)]
    fault = recoded or _other_unit(model, each, numbers)
    if fault and data.cohort.source.time_series and _rests_on_one(model, each, numbers):
        return None
    return fault


def _rests_on_one(model: RiskModel, each: Input, numbers: Floats) -> bool:
    """Events have stated units, so an extreme value that stands alone is a very sick patient."""
    ordered = np.sort(numbers[numbers != 0])
    return len(ordered) < _FEWEST_WITH_EVENTS or not all(
        _other_unit(model, each, others) for others in (ordered[1:], ordered[:-1])
    )


def _swapped(each: Input, values: pl.Series, rows: pl.Series | None) -> str | None:
    if (pair := pair_of(each.trained)) is None:
        return None
    trained = each.trained.get("links", {})
    partners = {
        name: partner if rows is None else partner[rows]
        for name, partner in each.partners.items()
        if name in trained
    }
    return swapped(values.cast(pl.Float64), pair, trained, partners)


def _new_levels(
    model: RiskModel, each: Input, new: pl.Series, stays: int, common: float
) -> str | None:
    levels = each.trained["levels"]
    # Good and Turing: new levels are about as common as those that training saw only once.
    once = 1.5 / (model.training["stays"] * each.trained["measured"])
    expected = sum(share for share in levels.values() if share < once)
    if not _is_common(len(new), stays, common, expected):
        return None
    return (
        f"{len(new):,} of {stays:,} stays have a level that was not in training "
        f"({most_common(new)}). Spell the levels as in training: "
        f"{listing(map(repr, sorted(levels, key=lambda level: -levels[level])), most=10)}."
    )


def _is_common(count: int, stays: int, common: float, expected: float = 0.0) -> bool:
    if count == 0 or count < (common + 3 * expected) * stays:
        return False
    return bool(bdtrc(count - 1, stays, min(_BY_CHANCE + 3 * expected, 1)) < _ALPHA)


def _codes(each: Input) -> list[float] | None:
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


def _new_zeros(model: RiskModel, each: Input, numbers: Floats) -> str | None:
    """Zero fits every unit, so it needs a check of its own: exports write it for a blank."""
    position = [column.name for column in model.columns].index(each.name)
    least, count = model.profile.quantiles[0, position], int((numbers == 0).sum())
    if not (least > 0 and _is_common(count, len(numbers), _MANY_ZEROS)):
        return None
    return (
        f"{count:,} of {len(numbers):,} values are 0; in training, nearly all were {least:.4g} or "
        f"more. If 0 means unknown, give --missing {each.name}=0."
    )


def _other_unit(model: RiskModel, each: Input, numbers: Floats) -> str | None:
    reference = Reference.of(each.quantiles)
    if reference is None:
        return None
    median = float(each.quantiles[QUANTILES.index(0.5)])
    meaning = recognise(each.name)
    variable = column_variable(meaning.variable) if meaning and not meaning.points else None
    if model.feature_set == "table" or variable is None:
        known = changes_of(variable, median) if variable else ()
        changes, far = (*known, *usual_changes()), far_values(reference, numbers)
        if _holds_points(each.name, variable):
            changes = ()
    else:
        # The size of an event also follows how it is charted, as urine by the hour or the shift.
        variable = each.name if each.name in dictionary() else variable
        # Events are converted when read, so one side at least is in the dictionary's unit.
        own = dictionary()[variable].unit
        changes = tuple(c for c in changes_of(variable, median) if own in (c.units or ()))
        far = numbers[:0]
    change = changed_unit(reference, numbers, changes)
    low, high = each.quantiles[[1, -2]]
    usual = f"in training, most lay from {low:.4g} to {high:.4g}"
    if change:
        near = np.median(numbers[numbers != 0])
        return f"values lie near {near:.4g}; {usual}. {_advice(change)}"
    if len(far):
        change = changed_unit(reference, far, changes)
        return (
            f"{len(far):,} of {len(numbers):,} values lie near {np.median(far):.4g}; {usual}. "
            + (_advice(change) if change else "Give them in the unit and on the scale of training.")
        )
    return None


def _holds_points(header: str, variable: str | None) -> bool:
    """A score has no other unit. A score's risk has: it may be in percent."""
    if variable:
        return dictionary()[variable].unit == "points"
    return not _A_RISK.search(header) and bool(score_in_header(header) or _POINTS.search(header))


def _advice(change: Change) -> str:
    factor = max(change.factor, 1 / change.factor)
    size = f"{factor:,.0f}" if factor >= 100 else f"{factor:.3g}"
    step = f"{'divided' if change.factor > 1 else 'multiplied'} by {size}"
    units = change.units
    if change.offset:
        step, units = "converted", ("°C", "°F") if change.factor > 1 else ("°F", "°C")
    cause = f": they seem to be in {units[1]}, and training in {units[0]}" if units else ""
    return f"They would fit if {step}{cause}."


def most_common(levels: pl.Series) -> str:
    counts = Counter(levels.drop_nulls().sort()).most_common()
    return listing((repr(level) for level, _ in counts), most=4)
