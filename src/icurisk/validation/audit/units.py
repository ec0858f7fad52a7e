"""What each unit may be told. Its report is made from a `UnitSummary` and nothing else.

A summary holds no other unit's name, size, count or interval, since a director knows which
neighbour is the largest. It holds no total of the registry, from which the other reports could be
subtracted. Peers appear as sorted, rounded ratios and as medians, and only if they are not small.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import dictionary
from icurisk.errors import UsageError
from icurisk.sources.cohort import ADMISSION_TYPES
from icurisk.validation.audit.admissions import UNKNOWN_SITE, Admissions
from icurisk.validation.audit.funnel import Verdict
from icurisk.validation.audit.over_time import Period
from icurisk.validation.audit.ratios import Smr
from icurisk.validation.audit.resources import Medians, Quadrant
from icurisk.validation.audit.sites import Site
from icurisk.validation.audit.small_counts import SMALLEST_COUNT, joined, showable
from icurisk.validation.audit.summary import Audit
from icurisk.validation.audit.unit_course import unit_courses
from icurisk.validation.periods import period_labels
from icurisk.validation.statistics.estimates import Estimate, point

MIN_ANONYMOUS_PEERS = 3
"""Among fewer, a unit could tell whose figures it sees."""
COUNTABLE = "What an admission needs to be counted"

_AGE_EDGES, _RISK_EDGES = (45, 65, 80), (0.05, 0.1, 0.25, 0.5)
_CASE_MIX_ITEMS = ("Age", "Sex", "AdmissionType")
_RISK = "Risk of death"


class Share(NamedTuple):
    """Of the unit's admissions. Its figures are None where the count, or the rest, is small."""

    label: str
    admissions: int | None
    share: float | None
    peers: float | None
    nearly_all: bool = False


class Outcome(NamedTuple):
    deaths: int
    expected: float
    smr: Smr
    verdict: Verdict
    mean_risk: float
    at_common_level: int | None
    shrunk_smr: Smr | None
    alarm: str | None
    """The month of the CUSUM's first alarm."""
    monitored: bool


class Use(NamedTuple):
    sru: Estimate
    mean_days: float
    expected_days: float
    verdict: Verdict
    quadrant: Quadrant | None


class Peers(NamedTuple):
    shrunk_smrs: list[float]
    efficiency: list[tuple[float, float]]
    """SMR and SRU."""
    medians: Medians | None
    mean_risk: float | None
    smr: float | None
    shrunk_smr: float | None
    sru: float | None
    mean_days: float | None
    readmission: float | None


@dataclass(frozen=True)
class UnitSummary:
    name: str
    span: tuple[str, str] | None
    """Its first and last period."""
    admissions: int | None
    left_out: int | None
    doubtful_data: bool
    against_peers: bool
    outcome: Outcome | None
    course: list[Period]
    use: Use | None
    readmission: Estimate | None
    has_readmissions: bool
    case_mix: dict[str, list[Share]]
    missing: list[Share]
    peers: Peers | None


def unit_summaries(admissions: Admissions, audit: Audit) -> list[UnitSummary]:
    sites = [site for site in audit["sites"] if site["site"] != UNKNOWN_SITE]
    if not sites:
        raise UsageError("--unit-reports needs the units. Name their column with --site.")
    numbers = {site["site"]: number for number, site in enumerate(sites)}
    counted = pl.col("reason").is_null()
    # Shares of counted and left-out admissions together would reveal a few left-out ones.
    described = counted | (pl.col("eligible") & ~counted.any().over("site"))
    chosen = admissions.rows.select(described & pl.col("site").is_in(list(numbers))).to_series()
    rows, time = admissions.rows, audit["time"]
    if time:
        rows = rows.with_columns(period=period_labels(rows["admitted_at"], time["period"])[1])
    rows = rows.filter(chosen).with_columns(
        unit=pl.col("site").replace_strict(numbers, return_dtype=pl.Int64)
    )
    unit = rows["unit"].to_numpy()
    sizes = np.bincount(unit, minlength=len(sites))
    mix = {
        title: (labels, _counts(unit, rows.select(level).to_series(), len(sites), len(labels)))
        for title, (labels, level) in _case_mix().items()
    }
    lacking = {
        _label(item.name): np.bincount(unit, item.filter(chosen).to_numpy(), len(sites)).astype(int)
        for item in admissions.missing
        # These take the case mix's counts, since two counts of one thing could differ by a few.
        if item.name not in _CASE_MIX_ITEMS
    } | {
        title: counts[:, -1]
        for title, (_, counts) in mix.items()
        if title != _RISK and counts[:, :-1].any()
    }
    left_out = np.array([site["left_out"] for site in sites])
    eligible = left_out + [site["admissions"] for site in sites]
    open_to_view = np.array([_has_outcome(site) for site in sites])
    courses, spans = unit_courses(rows.filter(open_to_view[unit]), audit), {}
    if time:
        period = pl.col("period")
        ends = rows.drop_nulls("period").group_by("unit").agg(period.min(), last=period.max())
        spans = {number: (first, last) for number, first, last in ends.iter_rows()}

    def summary(number: int, site: Site) -> UnitSummary:
        others = np.flatnonzero(open_to_view & (np.arange(len(sites)) != number))
        others = others if len(others) >= MIN_ANONYMOUS_PEERS else others[:0]
        size, shown = int(sizes[number]), bool(open_to_view[number])

        def share(label: str, counts: Ints, totals: Ints = sizes) -> Share:
            peers, own = _median(counts[others] / totals[others]), int(counts[number])
            return Share(label, own, own / totals[number], peers)

        def missing(label: str, counts: Ints, totals: Ints = sizes) -> Share:
            found = share(label, counts, totals)
            if showable(counts[number], totals[number]):
                return found
            return Share(label, None, None, found.peers, bool(counts[number] >= SMALLEST_COUNT))

        bands = {title: _bands(*table, number, share) for title, table in mix.items()}
        gaps = [missing(*item) for item in lacking.items()]
        gaps.append(missing(COUNTABLE, left_out, eligible))
        own_span = spans.get(number) if size >= SMALLEST_COUNT else None
        readmission = site.get("readmission")
        if readmission and not showable(readmission["readmissions"], readmission["discharges"]):
            readmission = None
        return UnitSummary(
            name=site["site"],
            span=own_span,
            admissions=_unless_small(site["admissions"]),
            left_out=_unless_small(site["left_out"]),
            doubtful_data=site["verdict"] == "no verdict",
            against_peers=bool(audit["funnel"] and audit["funnel"]["peer_level"]),
            outcome=_outcome(site, audit, len(others) > 0) if shown else None,
            course=courses.get(number, []),
            use=_use(site, len(others) > 0) if shown else None,
            readmission=readmission["rate"] if readmission and shown else None,
            has_readmissions="readmission" in site,
            case_mix={title: shares for title, shares in bands.items() if shares},
            # In a tiny unit, knowing on which side a count is small would nearly give it away.
            missing=gaps if size >= 2 * SMALLEST_COUNT else [],
            peers=_peers([sites[other] for other in others], audit) if len(others) else None,
        )

    return [summary(number, site) for number, site in enumerate(sites)]


def _label(variable: str) -> str:
    return dictionary()[variable].label if variable in dictionary() else variable


def _has_outcome(site: Site) -> bool:
    return site["verdict"] != "no verdict" and showable(site["deaths"], site["admissions"])


def _unless_small(count: int) -> int | None:
    return count if count >= SMALLEST_COUNT else None


def _enough[T](values: list[T]) -> list[T]:
    return values if len(values) >= MIN_ANONYMOUS_PEERS else []


def _median(values: Sequence[float] | Floats) -> float | None:
    return float(np.median(values)) if len(values) else None


def _outcome(site: Site, audit: Audit, has_peers: bool) -> Outcome:
    cusums = audit["time"]["site_cusums"] if audit["time"] else []
    own = next((cusum for cusum in cusums if cusum["site"] == site["site"]), None)
    by_peers = has_peers and audit["funnel"] and audit["funnel"]["peer_level"]
    return Outcome(
        site["deaths"],
        site["expected"],
        site["smr"],
        site["verdict"],
        site["expected"] / site["admissions"],
        round(site["benchmark"]) if by_peers else None,
        site.get("shrunk_smr") if has_peers else None,
        # The day would point at one death.
        own["alarm"][: len("2024-01")] if own and own["alarm"] else None,
        own is not None,
    )


def _use(site: Site, has_peers: bool) -> Use | None:
    length = site.get("los")
    # The expected days come from all units, so they too need peers to hide among.
    if not length or not has_peers or length["verdict"] == "too small":
        return None
    days = length["mean_days"], length["expected_days"]
    return Use(site["sru"], *days, length["verdict"], site.get("quadrant"))


def _peers(sites: Sequence[Site], audit: Audit) -> Peers:
    placed = _enough([site for site in sites if "quadrant" in site])
    lengths = _enough([length["mean_days"] for site in sites if (length := site.get("los"))])
    rates = _enough([point(site["readmission"]["rate"]) for site in sites if "readmission" in site])
    shrunken = [site["shrunk_smr"]["estimate"] for site in sites if "shrunk_smr" in site]
    points = [(site["smr"]["estimate"], point(site["sru"])) for site in placed]
    cuts = audit["efficiency_medians"] if placed else None
    return Peers(
        sorted(round(ratio, 2) for ratio in shrunken),
        sorted((round(smr, 2), round(sru, 2)) for smr, sru in points),
        cuts and {"smr": round(cuts["smr"], 2), "sru": round(cuts["sru"], 2)},
        _median([site["expected"] / site["admissions"] for site in sites]),
        _median([site["smr"]["estimate"] for site in sites]),
        _median(shrunken),
        _median([sru for _, sru in points]),
        _median(lengths),
        _median(rates),
    )


def _case_mix() -> dict[str, tuple[list[str], pl.Expr]]:
    """Each variable's levels, and the position of a stay's level."""

    def band(name: str, edges: Sequence[float]) -> pl.Expr:
        passed = pl.sum_horizontal(pl.col(name) >= edge for edge in edges)
        return pl.when(pl.col(name).is_not_null()).then(passed)

    def level(name: str, levels: Sequence[str]) -> pl.Expr:
        return pl.col(name).cast(pl.Enum(levels), strict=False).to_physical()

    sexes = ["female", "male"]
    risks = ["under 5 %", "5 to 10 %", "10 to 25 %", "25 to 50 %", "50 % or more"]
    return {
        _RISK: (risks, band("risk", _RISK_EDGES)),
        "Age": (["under 45", "45 to 64", "65 to 79", "80 or more"], band("age", _AGE_EDGES)),
        "Sex": (sexes, level("sex", sexes)),
        "Type of admission": (list(ADMISSION_TYPES), level("admission_type", ADMISSION_TYPES)),
    }


def _counts(unit: Ints, level: pl.Series, units: int, levels: int) -> Ints:
    """A row for each unit, and a column for each level and then for unknown."""
    cells = unit * (levels + 1) + level.cast(pl.Int64).fill_null(levels).to_numpy()
    return np.bincount(cells, minlength=units * (levels + 1)).reshape(units, -1)


def _bands(
    labels: list[str], counts: Ints, unit: int, share: Callable[[str, Ints], Share]
) -> list[Share]:
    runs = joined(counts[unit, :-1])
    names = [", or ".join(labels[level] for level in run) for run in runs]
    if runs and counts[unit, -1] >= SMALLEST_COUNT:
        runs, names = [*runs, [len(labels)]], [*names, "not recorded"]
    elif runs:
        max(runs, key=lambda run: counts[unit, run].sum()).append(len(labels))
    shares = [
        share(name, counts[:, run].sum(axis=1)) for name, run in zip(names, runs, strict=True)
    ]
    return shares if len(shares) > 1 else []
