"""The page of `audit`."""

from collections.abc import Sequence

from icurisk.report.audit_plots import ALARMS, course_figure, funnel_figure, periods_figure

from icurisk.errors import listing
from icurisk.report.page import Block, Bullets, Flow, Page, Section, Table, Text, Tile
from icurisk.report.tables import number
from icurisk.report.wording import flow_sentences
from icurisk.validation.audit.funnel import (
    MIN_EXPECTED,
    MIN_SITES_FOR_OVERDISPERSION,
    Overdispersion,
    Verdict,
)
from icurisk.validation.audit.monitoring import Cusum
from icurisk.validation.audit.ratios import Funnel, Mortality, Smr
from icurisk.validation.audit.summary import AuditResults, OverTime, Period, Site

_SMR, _TO_PEERS = "SMR (95 % interval)", "Ratio to the common level"
_FORMATS = {"Expected": ",.1f", _SMR: ".2f", _TO_PEERS: ".2f"}
# In the order in which the table lists sites.
_VERDICTS: dict[Verdict, str] = {
    "above 99.8": "above the 99.8 % limit",
    "above 95": "above the 95 % limit",
    "below 99.8": "below the 99.8 % limit",
    "below 95": "below the 95 % limit",
    "within": "within the limits",
    "too small": "too small to judge",
}


def audit_page(results: AuditResults) -> Page:
    overall, flow, time = results["overall"], results["flow"], results["time"]
    sections = [_sites(results["sites"], results["funnel"])] if results["funnel"] else []
    if time:
        sections.append(_periods(time, overall))
    if time and time["cusum"]:
        sections.append(_monitoring(time, time["cusum"], results["funnel"]))
    sections += [Section("Admissions counted", [Flow(flow)]), _methods(results)]
    return Page(
        title="Mortality audit",
        subtitle=f"{flow['source']}, against {results['risks']}",
        summary=[
            _overall_sentence(overall),
            _sites_sentence(results["sites"], results["funnel"]),
            _time_sentence(time, results["funnel"]),
            *flow_sentences(flow)[: bool(flow["excluded"])],
        ],
        sections=sections,
        notices=results["notices"],
        tiles=[
            Tile("Admissions", number(overall["admissions"])),
            Tile("Deaths", number(overall["deaths"]), f"{overall['expected']:,.1f} expected"),
            Tile("SMR", *_shown(overall["smr"])),
            Tile("AUROC of the risks", number(overall["auroc"])),
        ],
        simulated=results["simulated"],
    )


def _shown(smr: Smr) -> tuple[str, str]:
    form = ".3f" if smr["high"] - smr["low"] < 0.1 else ".2f"
    return number(
        smr["estimate"], form
    ), f"{number(smr['low'], form)} to {number(smr['high'], form)}"


def _overall_sentence(overall: Mortality) -> str:
    smr = overall["smr"]
    ratio, interval = _shown(smr)
    if smr["low"] <= 1 <= smr["high"]:
        reading = "too few to judge" if overall["too_small"] else "no clear difference"
    else:
        reading = f"{'more' if smr['low'] > 1 else 'fewer'} deaths than the risks predict"
    return (
        f"In {overall['admissions']:,} admissions there were {overall['deaths']:,} deaths where "
        f"{overall['expected']:,.1f} were expected, a standardised mortality ratio (SMR) of "
        f"{ratio} (95 % interval {interval}): {reading}."
    )


def _sites_sentence(sites: Sequence[Site], funnel: Funnel | None) -> str:
    if funnel is None:
        return "The data names no sites (--site), so there is no funnel plot."
    named = {v: [site["site"] for site in sites if site["verdict"] == v] for v in _VERDICTS}
    parts = [
        f"{len(names):,} {_VERDICTS[verdict]}"
        + f" ({listing(names, most=3)})" * (verdict in ALARMS)
        for verdict, names in named.items()
        if names
    ]
    level = "their common level" if funnel["peer_level"] else "the risks"
    return f"Sites ({len(sites):,}), compared with {level}: {'; '.join(parts)}."


def _level(funnel: Funnel | None) -> str:
    return "the sites' common level" if funnel and funnel["peer_level"] else "the risks"


def _time_sentence(time: OverTime | None, funnel: Funnel | None) -> str:
    if time is None:
        return "The data has no admission dates (--date), so there are no periods, VLAD or CUSUM."
    if time["cusum"] is None:
        return "Too few deaths are expected for a VLAD or CUSUM."
    whole = time["cusum"]["alarm"]
    sentence = f"Against {_level(funnel)}, the CUSUM for doubled odds of death gave " + (
        f"an alarm on {whole} for all admissions together" if whole else "no alarm overall"
    )
    if not (sites := time["site_cusums"]):
        return f"{sentence}."
    alarmed = [site["site"] for site in sites if site["alarm"]]
    names = f" ({listing(alarmed, most=3)})" if alarmed else ""
    return (
        f"{sentence}, and an alarm at {len(alarmed):,} of {len(sites):,} sites{names}, where "
        f"chance alone would give up to {time['false_alarms'] * len(sites):.1f} on average."
    )


def _counts(row: Mortality) -> dict[str, object]:
    return {
        "Admissions": row["admissions"],
        "Deaths": row["deaths"],
        "Expected": row["expected"],
        _SMR: row["smr"],
    }


def _sites(sites: Sequence[Site], funnel: Funnel) -> Section:
    widened, line = funnel["overdispersion"]["tau"] > 0, funnel["peer_level"]
    rows = [
        {"Site": site["site"], **_counts(site)}
        | ({_TO_PEERS: site["ratio"]} if line else {})
        | {"Verdict": _VERDICTS[site["verdict"]]}
        | ({"Without widening": _VERDICTS[site["verdict_by_chance"]]} if widened else {})
        for verdict in _VERDICTS
        for site in sorted(sites, key=lambda site: -site["expected"])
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
        funnel_figure(sites, funnel),
        Text(chance),
        Table("sites", caption, rows, _FORMATS, shown=25),
    ]
    return Section("Sites", blocks)


def _overdispersion_sentence(spread: Overdispersion) -> str:
    if spread["phi"] is None:
        return (
            f"Overdispersion is not estimated: that needs {MIN_SITES_FOR_OVERDISPERSION} sites "
            f"large enough to judge, and there are {spread['sites']}."
        )
    factor = f"(overdispersion factor {spread['phi']:.2f})"
    if not spread["tau"]:
        return f"They vary no more than chance explains {factor}."
    return (
        f"They vary more than chance explains {factor}, so the limits are widened for an SD of "
        f"{spread['tau']:.2f} in log odds between sites."
    )


def _periods(time: OverTime, overall: Mortality) -> Section:
    period = time["period"]

    def row(group: Period) -> dict[str, object]:
        return {
            "Period": group["period"],
            **_counts(group),
            "Too small to judge": group["too_small"],
        }

    by_period = [row(group) for group in time["periods"]]
    by_site = [{"Site": group["site"], **row(group)} for group in time["site_periods"]]
    blocks: list[Block] = [
        periods_figure(time["periods"], overall["smr"]["estimate"]),
        Table("periods", f"By {period} of admission.", by_period, _FORMATS, shown=12),
        Table("site-periods", f"By site and {period}.", by_site, _FORMATS, shown=8),
    ]
    if time["undated"]:
        undated = f"{time['undated']:,} admissions have no date, and are in no period or chart."
        blocks.insert(0, Text(undated))
    return Section("Periods", blocks)


def _monitoring(time: OverTime, overall: Cusum, funnel: Funnel | None) -> Section:
    sites = time["site_cusums"]
    reading = (
        f"The VLAD falls with each death beyond those expected from {_level(funnel)}. The CUSUM "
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


def _methods(results: AuditResults) -> Section:
    items = [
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
    if results["time"]:
        items.append(
            "The CUSUM sums log likelihood ratios for an odds ratio of 2 (Steiner's method) by "
            "day of admission. Each limit comes from a Markov chain on the site's own case mix."
        )
    return Section("Methods", [Bullets(items)])
