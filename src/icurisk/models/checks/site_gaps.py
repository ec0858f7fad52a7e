"""Sites that lack an input which the other sites have, so that their risks are not comparable."""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np
import polars as pl
from scipy.special import bdtr

from icurisk.errors import listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.hourly.signals import pooled
from icurisk.models.checks.profile import StayValues, stay_values

_ALPHA = 0.001
# A site lacks an input that most stays elsewhere have, or has far less of one that nearly all have.
_MOST, _NEARLY_ALL, _SHARE_GAP = 0.5, 0.8, 0.3
# A measurement has more values than this, and so many stays do not share one of them.
_MOST_CODES, _MANY_STAYS = 12, 20


def site_rows(stays: pl.DataFrame) -> dict[str, pl.Series]:
    """The rows of each site, where there are several."""
    by_site = stays.select("site").with_row_index().drop_nulls().group_by("site").agg("index")
    return dict(zip(*by_site.sort("site"), strict=True)) if by_site.height > 1 else {}


def sites_lacking_inputs(
    data: Dataset, trained: Mapping[str, float] | None = None, found: StayValues | None = None
) -> dict[str, str]:
    """Each with the reason. `trained` holds the inputs to check, and their shares in training."""
    sites = site_rows(data.stays)
    if not sites:
        return {}
    gaps: dict[tuple[str, str], list[str]] = {}
    for name, present in _presence(data, found).items():
        if trained is not None and not trained.get(name):
            continue
        total = int(present.sum())
        for site, rows in sites.items():
            size, own = len(rows), int(present[rows].sum())
            others = (total - own) / (len(present) - size)
            usual = max((trained or {}).get(name, 0.0), others)
            far_less = others - own / size > _SHARE_GAP and usual >= _NEARLY_ALL
            absent = own == 0 and usual >= _MOST
            if (absent or far_less) and bdtr(own, size, min(others, 0.99)) < _ALPHA / len(sites):
                share = "all" if own == 0 else f"{size - own:,} of"
                gaps.setdefault((site, f"{share} its {size:,} stays"), []).append(name)
    lacking: dict[str, list[str]] = {}
    for (site, stays), names in gaps.items():
        text = f"{listing(names, most=3)} {'are' if names[1:] else 'is'} missing for {stays}"
        lacking.setdefault(site, []).append(text)
    for name, site, text in _filled_in(data, sites):
        if trained is None or trained.get(name):
            lacking.setdefault(site, []).append(text)
    return {site: listing(reasons, most=3) for site, reasons in sorted(lacking.items())}


def _filled_in(data: Dataset, sites: dict[str, pl.Series]) -> Iterator[tuple[str, str, str]]:
    """Where a site's export holds one value, such as 0 or the normal one, in place of a blank."""
    if data.feature_set.name != "table":
        return
    large = {site: rows.to_numpy() for site, rows in sites.items() if len(rows) >= _MANY_STAYS}
    for column, values in zip(data.features.columns, data.features.values.T, strict=True):
        known = ~np.isnan(values)
        for site, rows in large.items() if column.levels is None else ():
            own = values[rows[known[rows]]]
            if (
                len(own) < _MANY_STAYS
                or np.ptp(own)
                or len(np.unique(values[known])) <= _MOST_CODES
            ):
                continue
            elsewhere = ((values == own[0]).sum() - len(own)) / (known.sum() - len(own))
            if elsewhere < _NEARLY_ALL and elsewhere ** len(own) < _ALPHA / len(sites):
                text = f"{column.name} is {own[0]:g} in all {len(own):,} stays that have it"
                yield column.variable, site, text


def lacking_sentence(lacking: Mapping[str, str]) -> str:
    named = (f"{'site ' * site.isdigit()}{site} ({why})" for site, why in lacking.items())
    reasons = listing(named, most=3)
    return f"Risks are less reliable at sites that lack data: {reasons}."


def _presence(data: Dataset, found: StayValues | None) -> dict[str, pl.Series]:
    if not data.feature_set.day_one and data.cohort.source.time_series:
        values = (found or stay_values(data)).values
        present = {name: each.is_not_null() for name, each in values.items()}
        signals = pooled() if data.feature_set.name == "hourly" else {}
        for name, other in permutations(signals.keys() & present.keys(), 2):
            if signals[name] == signals[other]:
                present[name] |= present[other]
        return present
    # A score's item can come from several event variables, such as a cuff or an arterial line.
    columns = zip(data.features.columns, data.features.values.T, strict=True)
    return {column.variable: pl.Series(~np.isnan(each)) for column, each in columns}
