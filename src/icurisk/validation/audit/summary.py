"""The whole audit, from one outcome and one risk for each hospital admission."""

from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.errors import UsageError
from icurisk.validation.audit.admissions import UNKNOWN_SITE, Admissions, numbered
from icurisk.validation.audit.expected import Basis
from icurisk.validation.audit.left_out import LeftOut, left_out_by_site
from icurisk.validation.audit.over_time import OverTime, over_time
from icurisk.validation.audit.ratios import Funnel, Mortality, mortality_ratios, peer_level
from icurisk.validation.audit.resources import Medians, Resources, resource_use
from icurisk.validation.audit.shrinkage import RandomEffects
from icurisk.validation.audit.sites import Site, add_readmissions, add_resources, judge_sites
from icurisk.validation.audit.stay_order import Readmissions, readmission_rate
from icurisk.validation.statistics.metrics import auroc

MIN_PEERS = 3
MAX_SITES = 5000


class Overall(Mortality):
    auroc: float


class Audit(TypedDict):
    overall: Overall
    sites: list[Site]
    funnel: Funnel | None
    random_effects: RandomEffects | None
    left_out: list[LeftOut]
    resources: Resources | None
    efficiency_medians: Medians | None
    readmission: Readmissions | None
    time: OverTime | None


class AuditResults(Basis, Audit):
    """What `audit` returns, and writes to results.json."""

    unit_reports: dict[str, str]
    """Each site's own report, as a path in the folder."""


def audit_admissions(
    admissions: Admissions, period: str = "auto", against: str = "auto", false_alarms: float = 0.05
) -> Audit:
    stays = admissions.rows.filter(pl.col("reason").is_null()).with_columns(
        pl.col("died").cast(pl.Int64), pl.col("site").fill_null(UNKNOWN_SITE)
    )
    died, risks = stays["died"].to_numpy(), stays["risk"].to_numpy()
    names, site = numbered(stays, "site")
    peers = _judged_by_peers(against, len(names), stays.height)
    overall = mortality_ratios(died, risks, np.zeros_like(site))[0]
    benchmark, level = peer_level(died, risks, site) if peers else (risks, None)
    stays = stays.with_columns(benchmark=benchmark, number=site)
    sites: list[Site] = []
    funnel = effects = resources = medians = readmission = None
    if admissions.rows["site"].is_not_null().any():
        sites, funnel, effects = judge_sites(admissions, stays, [n["site"] for n in names], level)
    if "days" in stays.columns:
        used, resources = resource_use(stays, site)
        medians = add_resources(sites, used)
    if (left := admissions.discharges) is not None:
        readmission = readmission_rate(left["readmitted"])
        add_readmissions(sites, left)
    no_verdict = {row["site"] for row in sites if row["verdict"] == "no verdict"}
    return {
        "overall": {**overall, "auroc": auroc(died, risks)},
        "sites": sites,
        "funnel": funnel,
        "random_effects": effects,
        "left_out": left_out_by_site(admissions.rows),
        "resources": resources,
        "efficiency_medians": medians,
        "readmission": readmission,
        "time": over_time(stays, period, false_alarms, no_verdict),
    }


def _judged_by_peers(against: str, sites: int, admissions: int) -> bool:
    if sites > min(MAX_SITES, max(admissions / 2, 20)):
        raise UsageError(
            f"There are {sites:,} sites for {admissions:,} admissions. --site must name the "
            f"hospital or unit, not the stay or patient, and the limit is {MAX_SITES:,} sites."
        )
    if against == "peers" and sites < 2:
        raise UsageError("--against peers needs several sites. Name their column with --site.")
    return against == "peers" or (against == "auto" and sites >= MIN_PEERS)
