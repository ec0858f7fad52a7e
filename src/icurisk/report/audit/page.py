"""The report on all sites."""

from collections.abc import Sequence
from functools import partial

from icurisk.report.audit.opening import opening
from icurisk.report.audit.plots import course_figure, funnel_figure, periods_figure
from icurisk.report.audit.ranking_plots import shrunken_figure
from icurisk.report.audit.resources import resource_sections
from icurisk.report.audit.unit import unit_page
from icurisk.report.audit.words import (
    FORMATS,
    SHRUNKEN,
    TO_PEERS,
    counts_of,
    level_of,
    shown,
    with_interval,
)
from icurisk.report.html import render
from icurisk.report.page import Attachment, Block, Bullets, Flow, Page, Section, Table, Text, Tile
from icurisk.report.tables import number
from icurisk.validation.audit.funnel import (
    MIN_EXPECTED,
    MIN_SITES_FOR_OVERDISPERSION,
    VERDICTS,
    Overdispersion,
)
from icurisk.validation.audit.monitoring import Cusum
from icurisk.validation.audit.over_time import OverTime, Period
from icurisk.validation.audit.ratios import Funnel, Mortality
from icurisk.validation.audit.shrinkage import RandomEffects
from icurisk.validation.audit.sites import Site
from icurisk.validation.audit.summary import AuditResults
from icurisk.validation.audit.units import UnitSummary


def audit_page(results: AuditResults, units: Sequence[UnitSummary]) -> Page:
    overall, flow, time = results["overall"], results["flow"], results["time"]
    sections = [_sites(results["sites"], results["funnel"])] if results["funnel"] else []
    if results["random_effects"]:
        sections.append(_ranking(results["sites"], results["random_effects"]))
    sections += resource_sections(results)
    if time:
        sections.append(_periods(time, overall))
    if time and time["cusum"]:
        sections.append(_monitoring(time, time["cusum"], results["funnel"]))
    sections += [_counted(results), _methods(results)]
    if units:
        sections.append(_unit_reports(results, units))
    return Page(
        title="Mortality audit",
        subtitle=f"{flow['source']}, against {results['risks']}",
        summary=opening(results),
        sections=sections,
        notices=results["notices"],
        tiles=[
            Tile("Admissions", number(overall["admissions"])),
            Tile("Deaths", number(overall["deaths"]), f"{overall['expected']:,.1f} expected"),
            Tile("SMR", *shown(overall["smr"])),
            Tile("AUROC of the risks", number(overall["auroc"])),
        ],
        simulated=results["simulated"],
    )


def _sites(sites: Sequence[Site], funnel: Funnel) -> Section:
    widened, line = funnel["overdispersion"]["tau"] > 0, funnel["peer_level"]
    rows = [
        {"Site": site["site"], **counts_of(site)}
        | ({SHRUNKEN: site["shrunk_smr"]} if "shrunk_smr" in site else {})
        | ({TO_PEERS: site["ratio"]} if line else {})
        | {"Verdict": VERDICTS[site["verdict"]]}
        | ({"With widened limits": VERDICTS[site["verdict_widened"]]} if widened else {})
        for verdict in VERDICTS
        for site in sorted(sites, key=lambda site: -site["admissions"])
        if site["verdict"] == verdict
    ]
    level = "Sites are judged against the risks as given."
    if line:
        level = (
            "Sites are judged against their common level: the risks recalibrated to all sites "
            f"together (intercept {number(line['intercept'], '.2f')}, slope {line['slope']:.2f}), "
            "so that miscalibration at all sites flags none of them."
        )
    chance = (
        "By chance alone, up to 1 site in 20 falls outside the 95 % limits and 1 in 500 outside "
        "the 99.8 % limits. A flag is a reason to check the data and review the cases. It is not "
        "proof of poor or good care."
    )
    caption = (
        "Sites by verdict, largest first. The SMR and its interval compare a site with the risks "
        f"as given. A site with fewer than {MIN_EXPECTED} expected deaths is too small "
        "to judge."
    )
    blocks: list[Block] = [
        Text(f"{level} {_overdispersion_sentence(funnel['overdispersion'])}"),
        funnel_figure([site for site in sites if site["admissions"]], funnel),
        Text(chance),
        Table("sites", caption, rows, FORMATS, shown=25),
    ]
    reasons = [{"Site": s["site"], "Reason": r} for s in sites if (r := s["no_verdict_reason"])]
    blocks.append(Table("no-verdict", "Why these sites get no verdict.", reasons, shown=25))
    return Section("Sites", blocks)


def _overdispersion_sentence(spread: Overdispersion) -> str:
    if spread["phi"] is None:
        return (
            f"Overdispersion is not estimated: that needs {MIN_SITES_FOR_OVERDISPERSION} sites "
            f"large enough to judge, and there are {spread['sites']}."
        )
    factor = f"The overdispersion factor, which leaves outliers aside, is {spread['phi']:.2f}"
    if not spread["tau"]:
        return f"{factor}: no more than chance explains."
    return (
        f"{factor}: more than chance explains. So a second verdict asks whether a site is unusual "
        "even among sites that differ this much. Its limits are widened for an SD of "
        f"{spread['tau']:.2f} in log odds."
    )


def _ranking(sites: Sequence[Site], effects: RandomEffects) -> Section:
    text = (
        "Raw SMRs put small sites at both ends of a ranking by chance. A shrunken SMR is drawn "
        "towards the average of all sites, the more so the less a site's own deaths can tell. "
        f"The SD of the sites' true log odds of death is {with_interval(effects['sd'], '.2f')}."
    )
    judged = [site for site in sites if site["verdict"] != "no verdict"]
    return Section("Fair ranking", [Text(text), shrunken_figure(judged)])


def _periods(time: OverTime, overall: Mortality) -> Section:
    period = time["period"]

    def row(group: Period) -> dict[str, object]:
        return {
            "Period": group["period"],
            **counts_of(group),
            "Too small to judge": group["too_small"],
        }

    by_period = [row(group) for group in time["periods"]]
    by_site = [{"Site": group["site"], **row(group)} for group in time["site_periods"]]
    blocks: list[Block] = [
        periods_figure(time["periods"], overall["smr"]["estimate"]),
        Table("periods", f"By {period} of admission.", by_period, FORMATS, shown=12),
        Table("site-periods", f"By site and {period}.", by_site, FORMATS, shown=8),
    ]
    if time["undated"]:
        undated = f"{time['undated']:,} admissions have no date, and are in no period or chart."
        blocks.insert(0, Text(undated))
    return Section("Periods", blocks)


def _monitoring(time: OverTime, overall: Cusum, funnel: Funnel | None) -> Section:
    sites = time["site_cusums"]
    reading = (
        f"The VLAD falls with each death beyond those expected from {level_of(funnel)}. The CUSUM "
        "gathers evidence that the odds of death have doubled. Its control limit (dashed) is set "
        "so that a site in control reaches it with a probability of at most "
        f"{100 * time['false_alarms']:g} % in the whole time audited."
    )
    charted = [site for site in sites if "chart" in site]
    if len(charted) < len(sites):
        reading += f" The {len(charted)} sites with the highest ratio of peak to limit are drawn."
    rows = [
        {"Site": s["site"], "Highest CUSUM": s["peak"], "Limit": s["limit"], "Alarm": s["alarm"]}
        for s in sites
    ]
    formats = {"Highest CUSUM": ".2f", "Limit": ".2f"}
    blocks: list[Block] = [
        Text(reading),
        course_figure("course", "All admissions", overall),
        *(course_figure(f"course-{n}", site["site"], site) for n, site in enumerate(charted, 1)),
        Table("cusum", "Each site's CUSUM, and the day of its first alarm.", rows, formats, 12),
    ]
    return Section("VLAD and CUSUM", blocks)


def _counted(results: AuditResults) -> Section:
    rows = [
        ({"Site": group["site"]} if results["sites"] else {})
        | {
            "Reason": group["reason"],
            "Admissions": group["admissions"],
            "Deaths": group["deaths"],
            "Outcome unknown": group["outcome_unknown"],
        }
        for group in results["left_out"]
    ]
    caption = "Admissions that are not counted, with the most deaths first."
    blocks: list[Block] = [
        Flow(results["flow"]),
        Table("left-out-by-site", caption, rows, shown=15),
    ]
    return Section("Admissions counted", blocks)


def _unit_reports(results: AuditResults, units: Sequence[UnitSummary]) -> Section:
    def text_of(unit: UnitSummary) -> str:
        return render(unit_page(unit, results["flow"]["outcome"], results["simulated"]))[0]

    advice = (
        "Send each unit its own file, and nothing else from this folder: this page and its tables "
        "name every unit and show small counts."
    )
    paths = results["unit_reports"]
    files = (Attachment(paths[u.name], f"for {u.name}", partial(text_of, u)) for u in units)
    return Section("Unit reports", [Text(advice), *files])


def _methods(results: AuditResults) -> Section:
    items = [
        f"The outcome is {results['flow']['outcome']}. "
        "Each hospital admission counts once, with the risk, site and date of its first ICU stay. "
        f"Expected deaths are the sum of the risks from {results['risks']}.",
        "Intervals invert exact tests on the Poisson-binomial distribution of deaths, taking the "
        "true odds to be a multiple of the expected odds. The risks are taken as known.",
    ]
    if results["cross_fitted"]:
        items.append(
            f"{results['cross_fitted']:,} admissions trained the model. They have out-of-fold "
            "risks, from fits that left their patient out."
        )
    if results["funnel"]:
        items.append(
            "Control limits are exact quantiles of that distribution. Overdispersion is estimated "
            "from z-scores winsorised by 10 %, and allowed for by additive random effects "
            "(Spiegelhalter's method, with Paule and Mandel's variance)."
        )
    if any(site["left_out"] for site in results["sites"]):
        items.append(
            "Each verdict is checked with the site's left-out admissions put back at its mean "
            "risk, and unknown outcomes as deaths and then as survivals. If that makes it worse "
            "or changes its side, the site gets no verdict."
        )
    if results["random_effects"]:
        items.append(
            "Shrunken SMRs come from a logistic model with the risk's log odds as an offset and a "
            "normal random effect for each site, fitted by maximum likelihood. Their intervals "
            "allow for the uncertainty of that model's mean and SD."
        )
    if use := results["resources"]:
        items.append(
            f"Resource use follows Rothen and others (2007), in strata of {use['strata_by']}. Its "
            "intervals use the delta method. The limits for length of stay are quantiles of a "
            "shifted gamma distribution with the mean, variance and skewness of a site's case mix."
        )
    if results["time"] and results["time"]["cusum"]:
        items.append(
            "The CUSUM sums log likelihood ratios for an odds ratio of 2 (Steiner's method) by "
            "day of admission. Each limit comes from a Markov chain on the site's own case mix."
        )
    return Section("Methods", [Bullets(items)])
