"""The sections on resource use, length of stay and readmission."""

from icurisk.report.audit.plots import length_funnel_figure
from icurisk.report.audit.ranking_plots import efficiency_figure
from icurisk.report.audit.words import QUADRANTS, with_interval
from icurisk.report.page import Block, Section, Table, Text
from icurisk.validation.audit.funnel import VERDICTS
from icurisk.validation.audit.resources import COUNTED_DAYS, MOST_UNUSABLE, Resources
from icurisk.validation.audit.stay_order import READMISSION_HOURS, TRANSFER_HOURS
from icurisk.validation.audit.summary import AuditResults

_SRU, _ORIGINAL, _RATE = "SRU (95 % interval)", "SRU by the original days", "Rate (95 % interval)"
_FORMATS = {
    _SRU: ".2f",
    _ORIGINAL: ".2f",
    "SMR": ".2f",
    "Ratio": ".2f",
    _RATE: ".1%",
} | dict.fromkeys(("Mean days", "Expected days", "Days for each survivor"), ",.1f")


def resource_sections(results: AuditResults) -> list[Section]:
    use, sections = results["resources"], []
    if use:
        sections.append(_resource_use(results, use))
    if use and sum(bool(site["los"]) for site in results["sites"]) > 1:
        sections.append(_lengths(results, use))
    if any("readmission" in site for site in results["sites"]):
        sections.append(_readmissions(results))
    return sections


def _resource_use(results: AuditResults, use: Resources) -> Section:
    original = use["sru_original"]["estimate"] is not None
    text = (
        "Standardised resource use (SRU) is a site's ICU days, over those that all sites together "
        "needed for as many survivors of the same severity. Above 1, it uses more days for each "
        "survivor. Deaths raise it too, since their days count and give no survivor."
    )
    if original:
        text += (
            " Against the days of Rothen's original study, the SRU of all admissions is "
            f"{with_interval(use['sru_original'])}."
        )
    rows = [
        {"Site": site["site"], _SRU: site["sru"]}
        | ({_ORIGINAL: site["sru_original"]} if original else {})
        | {"SMR": site["smr"]["estimate"]}
        | ({"Quadrant": f"{q}: {QUADRANTS[q]}"} if (q := site.get("quadrant")) else {})
        | {"Lengths not used": site["unusable_lengths"]}
        for site in sorted(results["sites"], key=lambda site: -site["admissions"])
    ]
    strata = [
        {
            f"Stratum of {use['strata_by']}": stratum["stratum"],
            "Admissions": stratum["admissions"],
            "Survivors": stratum["survivors"],
            "Days for each survivor": stratum["days_for_each_survivor"],
        }
        for stratum in use["strata"]
    ]
    caption = (
        f"Resource use, largest site first. A site that lacks over {100 * MOST_UNUSABLE:g} % of "
        "its lengths of stay gets no figure, nor does one without a verdict on mortality."
    )
    blocks: list[Block] = [Text(text)]
    if medians := results["efficiency_medians"]:
        blocks.append(efficiency_figure([s for s in results["sites"] if "quadrant" in s], medians))
    blocks += [
        Table("resource-use", caption, rows, _FORMATS, shown=25),
        Table("strata", "All ICU days of a stratum, over its survivors.", strata, _FORMATS),
    ]
    return Section("Resource use", blocks)


def _lengths(results: AuditResults, use: Resources) -> Section:
    lengths = {site["site"]: site["los"] for site in results["sites"] if site["los"]}
    rows = [
        {
            "Site": name,
            "Admissions": length["admissions"],
            "Mean days": length["mean_days"],
            "Expected days": length["expected_days"],
            "Ratio": length["ratio"],
            "Verdict": words,
        }
        for verdict, words in VERDICTS.items()
        for name, length in sorted(lengths.items(), key=lambda pair: -pair[1]["admissions"])
        if length["verdict"] == verdict
    ]
    text = (
        "Each admission is expected to stay as long as others of its severity, whatever its "
        f"outcome. A stay counts for at most {COUNTED_DAYS} days. Lengths of stay also follow "
        "ward beds and the habits of discharge, so sites often differ by more than chance."
    )
    table = Table("length-of-stay", "Sites by verdict, largest first.", rows, _FORMATS, shown=25)
    figure = length_funnel_figure(lengths, use["curves"])
    return Section("Length of stay", [Text(text), figure, table])


def _readmissions(results: AuditResults) -> Section:
    found = {
        site["site"]: site["readmission"] for site in results["sites"] if "readmission" in site
    }
    rows = [
        {
            "Site": name,
            "Discharges": back["discharges"],
            "Readmitted": back["readmissions"],
            _RATE: back["rate"],
        }
        for name, back in sorted(found.items(), key=lambda pair: -pair[1]["discharges"])
    ]
    caption = (
        "By the site that discharged the patient, without adjustment for risk. A stay that begins "
        f"within {TRANSFER_HOURS} hour of the last is a transfer. Only stays that are known to "
        "have ended alive count as discharges."
    )
    table = Table("readmissions", caption, rows, _FORMATS, shown=25)
    return Section(f"Readmission within {READMISSION_HOURS} hours", [table])
