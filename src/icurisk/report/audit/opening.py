"""The sentences that open an audit, with all that could change a reader's conclusion."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median

from icurisk.errors import listing
from icurisk.report.audit.plots import ALARMS
from icurisk.report.audit.words import MOST_NAMES, level_of, names_of, with_interval
from icurisk.report.wording import flow_sentences
from icurisk.validation.audit.funnel import VERDICTS, Verdict, side_of
from icurisk.validation.audit.over_time import OverTime
from icurisk.validation.audit.ratios import Funnel, Mortality
from icurisk.validation.audit.sites import Site
from icurisk.validation.audit.stay_order import LATER_STAY
from icurisk.validation.audit.summary import AuditResults
from icurisk.validation.statistics.estimates import point

_MOST_REASONS, _FEW_SITES = 5, 20


def opening(results: AuditResults) -> list[str]:
    sites, funnel = results["sites"], results["funnel"]
    sentences = [_overall(results["overall"])]
    if funnel is None:
        sentences.append("The data names no sites (--site), so there is no funnel plot.")
    else:
        sentences += [_spread(results), _verdicts(sites, funnel), *_without_verdict(sites)]
    sentences += [_resources(results), _time(results["time"], funnel), _left_out(results)]
    if results["time"] and (absent := results["time"]["part_time_sites"]):
        sentences.append(
            f"Some sites have no admissions in some periods ({listing(absent)}), so a change in "
            "the overall SMR or CUSUM may be only a change of sites."
        )
    if count := len(results["unit_reports"]):
        sentences.append(f"The folder units has each unit's own report ({count:,}).")
    return [sentence for sentence in sentences if sentence]


def _overall(overall: Mortality) -> str:
    smr = overall["smr"]
    if smr["low"] <= 1 <= smr["high"]:
        reading = "too few to judge" if overall["too_small"] else "no clear difference"
    else:
        reading = f"{'more' if smr['low'] > 1 else 'fewer'} deaths than the risks predict"
    return (
        f"In {overall['admissions']:,} admissions there were {overall['deaths']:,} deaths where "
        f"{overall['expected']:,.1f} were expected, a standardised mortality ratio (SMR) of "
        f"{with_interval(smr)}: {reading}."
    )


def _range(sites: Sequence[Site], value: Callable[[Site], float], named: bool = True) -> str:
    ends = (pick(sites, key=value) for pick in (min, max))
    low, high = (f"{value(site):.2f}" + f" ({site['site']})" * named for site in ends)
    return f"from {low} to {high}"


def _spread(results: AuditResults) -> str:
    """How much the sites differ."""
    judged = [site for site in results["sites"] if site["verdict"] != "no verdict"]
    if len(judged) < 2:
        return ""
    large = [site for site in judged if not site["too_small"]]
    whose = "Their SMRs" if len(large) in (0, 1, len(judged)) else "The larger sites' SMRs"
    ratios = _range(
        large if len(large) > 1 else judged, lambda s: s["smr"]["estimate"], len(large) > 1
    )
    if (effects := results["random_effects"]) is None:
        return f"The sites' SMRs run {ratios}."
    shrunken = _range(judged, lambda site: site["shrunk_smr"]["estimate"], named=False)
    if effects["p"] < 0.05:
        reading = "The sites differ more than chance explains."
    elif any(site["verdict"] in ALARMS for site in judged):
        reading = "Most sites differ no more than chance can explain."
    elif len(large) < len(judged) / 2:
        reading = "Most sites are small, and chance alone could explain their differences."
    else:
        reading = "The sites differ no more than chance can explain."
    if effects["sd"]["estimate"] < 0.005:
        common = median(site["shrunk_smr"]["estimate"] for site in judged)
        shrunken = f"all are near {common:.2f}"
    else:
        shrunken = f"they run {shrunken}"
    sentence = f"{reading} {whose} run {ratios}; shrunken to allow for chance, {shrunken}."
    if len(large) < len(judged):
        apart = (
            f"clearly {word} the average: {names_of(found)}"
            for side, word in ((1, "above"), (-1, "below"))
            if (found := [site for site in judged if site["shrunk_side"] == side])
        )
        clear = "; ".join(apart) or "no site is clearly above or below the average"
        sentence += f" Once shrunken, {clear}."
    return sentence


def _verdicts(sites: Sequence[Site], funnel: Funnel) -> str:
    def part(verdict: Verdict, found: Sequence[Site]) -> str:
        named = verdict in ALARMS or (side_of(verdict) != 0 and len(sites) <= _FEW_SITES)
        if len(found) > MOST_NAMES:
            found = sorted(found, key=lambda site: -abs(site["z"]))
        words = "without a verdict" if verdict == "no verdict" else VERDICTS[verdict]
        return f"{len(found):,} {words}" + f" ({names_of(found)})" * named

    order = sorted(VERDICTS, key=lambda verdict: verdict == "no verdict")
    first = (part(v, found) for v in order if (found := [s for s in sites if s["verdict"] == v]))
    level = "their common level" if funnel["peer_level"] else "the risks"
    sentence = f"Sites ({len(sites):,}), compared with {level}: {'; '.join(first)}."
    if funnel["overdispersion"]["tau"] and any(side_of(site["verdict"]) for site in sites):
        second = "; ".join(
            part(verdict, found)
            for verdict in ALARMS
            if (found := [site for site in sites if site["verdict_widened"] == verdict])
        )
        sentence += (
            " With limits widened for the usual spread between sites: "
            f"{second or 'none outside the 99.8 % limits'}."
        )
    return sentence


def _without_verdict(sites: Sequence[Site]) -> Iterator[str]:
    withheld = [site for site in sites if site["no_verdict_reason"]]
    withheld.sort(key=lambda site: -site["left_out_deaths"])
    reasons = list(dict.fromkeys(site["no_verdict_reason"] for site in withheld))[:_MOST_REASONS]
    for reason in reasons:
        names = names_of(site for site in withheld if site["no_verdict_reason"] == reason)
        yield f"No verdict for {names}: {reason}."
    if rest := [site for site in withheld if site["no_verdict_reason"] not in reasons]:
        yield f"No verdict for {names_of(rest)} either; the report gives each reason."


def _resources(results: AuditResults) -> str:
    parts, sites = [], results["sites"]
    if use := results["resources"]:
        parts.append(f"The mean ICU stay was {use['mean_days']:.1f} days.")
        if placed := [site for site in sites if "quadrant" in site]:
            span = _range(placed, lambda site: point(site["sru"]))
            parts.append(f"Standardised resource use (SRU) runs {span}.")
            for quadrant, how in (("most efficient", "Below"), ("least efficient", "Above")):
                if found := [site for site in placed if site["quadrant"] == quadrant]:
                    names = names_of(found) if len(placed) <= _FEW_SITES else f"{len(found)} sites"
                    parts.append(f"{how} the median in both SMR and SRU: {names}.")
        if use["unusable"]:
            reasons = listing(f"{count:,} {why}" for why, count in use["unusable"].items())
            parts.append(f"Lengths of stay not used: {reasons}.")
    elif any("unusable_lengths" in site for site in sites):
        parts.append("Too few lengths of stay can be used to measure resource use.")
    if back := results["readmission"]:
        parts.append(
            f"{back['readmissions']:,} of {back['discharges']:,} ICU discharges "
            f"({100 * point(back['rate']):.1f} %) were followed by readmission within 48 hours."
        )
        if back["unplaced_deaths"]:
            parts.append(
                f"That leaves out the last stays of {back['unplaced_deaths']:,} patients who died, "
                "since no column such as icu_death says whether they left the ICU alive."
            )
    elif use and LATER_STAY in results["flow"]["excluded"]:
        parts.append("Readmissions are not counted: that needs times of day, and exact lengths.")
    return " ".join(parts)


def _time(time: OverTime | None, funnel: Funnel | None) -> str:
    if time is None:
        return "The data has no admission dates (--date), so there are no periods, VLAD or CUSUM."
    if time["resolution"] in ("quarter", "year"):
        return f"The dates give only the {time['resolution']}, so there is no VLAD or CUSUM."
    if time["cusum"] is None:
        return "Too few deaths are expected for a VLAD or CUSUM."
    whole = time["cusum"]["alarm"]
    sentence = f"Against {level_of(funnel)}, the CUSUM for doubled odds of death gave " + (
        f"an alarm for all admissions together ({whole})" if whole else "no alarm overall"
    )
    if not (sites := time["site_cusums"]):
        return f"{sentence}."
    alarmed = [site["site"] for site in sites if site["alarm"]]
    names = f" ({listing(alarmed)})" if alarmed else ""
    return (
        f"{sentence}, and an alarm at {len(alarmed):,} of {len(sites):,} sites{names}, where "
        f"chance alone would give up to {time['false_alarms'] * len(sites):.1f} on average."
    )


def _left_out(results: AuditResults) -> str:
    flow, groups = results["flow"], results["left_out"]
    if not flow["excluded"]:
        return ""
    sentence = flow_sentences(flow)[0]
    if deaths := sum(group["deaths"] for group in groups):
        sentence += f" The admissions that are not counted include {deaths:,} deaths"
        worst = max(results["sites"], key=lambda site: site["left_out_deaths"], default=None)
        if worst and worst["left_out_deaths"] and len(results["sites"]) > 1:
            sentence += f", the most ({worst['left_out_deaths']:,}) at {worst['site']}"
        sentence += "."
    return sentence
