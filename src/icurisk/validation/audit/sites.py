"""A row for each site: its mortality and verdict, shrunken SMR, resource use and readmissions."""

import math
from typing import NamedTuple, NotRequired, cast

import polars as pl

from icurisk.validation.audit import resources, shrinkage
from icurisk.validation.audit.admissions import Admissions
from icurisk.validation.audit.funnel import VERDICTS, Verdict
from icurisk.validation.audit.left_out import changed_verdicts
from icurisk.validation.audit.ratios import (
    Comparison,
    Funnel,
    Mortality,
    PeerLevel,
    Smr,
    compare_sites,
    mortality_ratios,
)
from icurisk.validation.audit.stay_order import Readmissions, readmission_rate
from icurisk.validation.statistics.estimates import Estimate, point

_NO_RATIO: Smr = {"estimate": math.nan, "low": math.nan, "high": math.nan}


class _Judged(Mortality, Comparison):
    site: str
    left_out: int
    """Eligible admissions that could not be counted."""
    left_out_deaths: int
    no_verdict_reason: str | None


class Site(_Judged):
    """These keys are present where the data allows their analysis."""

    shrunk_smr: NotRequired[Smr]
    shrunk_side: NotRequired[int]
    unusable_lengths: NotRequired[int]
    sru: NotRequired[Estimate]
    sru_original: NotRequired[Estimate]
    los: NotRequired[resources.StayLength | None]
    quadrant: NotRequired[resources.Quadrant]
    readmission: NotRequired[Readmissions]


class Sites(NamedTuple):
    rows: list[Site]
    funnel: Funnel
    random_effects: shrinkage.RandomEffects | None


def judge_sites(
    admissions: Admissions, counted: pl.DataFrame, names: list[str], level: PeerLevel | None
) -> Sites:
    """`counted` has each site's `number` in `names`. Sites with nothing counted come last."""
    died, risks, benchmark, site = (
        counted[name].to_numpy() for name in ("died", "risk", "benchmark", "number")
    )
    compared, funnel = compare_sites(died, benchmark, site, level)
    lost = admissions.rows.filter("eligible", pl.col("reason").is_not_null())
    sums = lost.group_by("site").agg(pl.len(), pl.col("died").sum(), first=pl.col("reason").min())
    losses = {name: rest for name, *rest in sums.iter_rows()}
    parts = list(zip(names, mortality_ratios(died, risks, site), compared, strict=True))
    parts += [(name, *_nothing_counted()) for name in sorted(losses.keys() - set(names))]
    rows: list[Site] = []
    for name, mortality, comparison in parts:
        count, deaths, reason = losses.get(name, (0, 0, None))
        judged: _Judged = {
            "site": name,
            **mortality,
            **comparison,
            "left_out": count,
            "left_out_deaths": deaths,
            "no_verdict_reason": None,
        }
        row = cast("Site", judged)
        if not row["admissions"]:
            why = admissions.unfit_sites.get(name, f"every admission is left out ({reason})")
            _withhold(row, why.rstrip("."))
        rows.append(row)

    numbers = pl.DataFrame({"site": names}).with_columns(number=pl.int_range(pl.len()))
    verdicts = [row["verdict"] for row in compared]
    changed = changed_verdicts(counted, lost.join(numbers, "site"), verdicts, level is not None)
    for number, other in changed.items():
        _withhold(rows[number], _could_change(rows[number], other))
    return Sites(rows, funnel, _add_shrunken(rows, counted))


def _nothing_counted() -> tuple[Mortality, Comparison]:
    nan = math.nan
    return (
        {"admissions": 0, "deaths": 0, "expected": nan, "smr": _NO_RATIO, "too_small": False},
        Comparison(
            benchmark=nan,
            ratio=nan,
            too_small=False,
            z=nan,
            p=nan,
            verdict="no verdict",
            verdict_widened="no verdict",
        ),
    )


def _withhold(row: Site, reason: str) -> None:
    row["verdict"] = row["verdict_widened"] = "no verdict"
    row["no_verdict_reason"] = reason


def _could_change(row: Site, other: Verdict) -> str:
    return (
        f"{row['left_out']:,} of its admissions are left out (known deaths: "
        f"{row['left_out_deaths']:,}). Without them it is {VERDICTS[row['verdict']]}, but with "
        f"them it could be {VERDICTS[other]}"
    )


def _add_shrunken(rows: list[Site], counted: pl.DataFrame) -> shrinkage.RandomEffects | None:
    judged = [number for number, row in enumerate(rows) if row["verdict"] != "no verdict"]
    stays = counted.filter(pl.col("number").is_in(judged))
    if len(judged) < shrinkage.MIN_SITES or stays["died"].n_unique() < 2:
        return None
    site = (stays["number"].rank("dense").cast(pl.Int64) - 1).to_numpy()
    shrunken, model = shrinkage.shrink(stays["died"].to_numpy(), stays["risk"].to_numpy(), site)
    for row in rows:
        row["shrunk_smr"], row["shrunk_side"] = _NO_RATIO, 0
    for number, found in zip(judged, shrunken, strict=True):
        row = rows[number]
        row["shrunk_smr"], row["shrunk_side"] = found["shrunk_smr"], found["shrunk_side"]
    return model


def add_resources(
    rows: list[Site], used: list[resources.SiteResources]
) -> resources.Medians | None:
    """Also places the sites that are large enough in the efficiency matrix, and gives its cuts."""
    placed = []
    for number, row in enumerate(rows):
        own = used[number] if number < len(used) else resources.no_resources()
        if row["verdict"] == "no verdict":
            # Both measures depend on who is left out, and SRU on who survived.
            own = resources.no_resources(own["unusable_lengths"])
        row["sru"], row["sru_original"], row["los"] = own["sru"], own["sru_original"], own["los"]
        row["unusable_lengths"] = own["unusable_lengths"]
        if row["sru"]["estimate"] is not None and not row["too_small"]:
            placed.append(row)
    if len(placed) < resources.MIN_SITES_FOR_MATRIX:
        return None
    quadrants, medians = resources.efficiency_matrix(
        [row["smr"]["estimate"] for row in placed], [point(row["sru"]) for row in placed]
    )
    for row, quadrant in zip(placed, quadrants, strict=True):
        row["quadrant"] = quadrant
    return medians


def add_readmissions(rows: list[Site], discharges: pl.DataFrame) -> None:
    rates = {
        own["site"][0]: readmission_rate(own["readmitted"])
        for own in discharges.partition_by("site")
        if own["readmitted"].count()
    }
    for row in rows:
        if row["site"] in rates:
            row["readmission"] = rates[row["site"]]
