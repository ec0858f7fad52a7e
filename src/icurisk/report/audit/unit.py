"""A unit's own report, for its director. It names no file, whose name could be a peer's."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from icurisk.report.audit.unit_plots import among_peers_figure, course_figure, matrix_figure
from icurisk.report.audit.words import FORMATS, QUADRANTS, counts_of, shown, with_interval
from icurisk.report.page import Block, Bullets, Page, Section, Table, Text, Tile
from icurisk.report.tables import number
from icurisk.validation.audit.funnel import Verdict, side_of
from icurisk.validation.audit.resources import COUNTED_DAYS
from icurisk.validation.audit.small_counts import SMALLEST_COUNT
from icurisk.validation.audit.units import COUNTABLE, Outcome, Share, UnitSummary, Use
from icurisk.validation.statistics.estimates import point

_HERE, _PEERS = "This unit", "Other units (median)"
_SMALL = f"fewer than {SMALLEST_COUNT}"
_MOST_ITEMS, _LONGEST_STEM = 12, 50
_NOTABLE_GAP = 0.2
_READINGS: dict[Verdict, str] = {
    "above 99.8": "clearly higher than {}: chance is a very unlikely reason",
    "above 95": "higher than {}, though chance alone does this to 1 unit in 40",
    "below 99.8": "clearly lower than {}: chance is a very unlikely reason",
    "below 95": "lower than {}, though chance alone does this to 1 unit in 40",
    "within": "in line with {}",
    "too small": "too uncertain to compare with {}, since so few deaths were expected",
}


def unit_paths(names: Sequence[str]) -> dict[str, str]:
    """A path for each unit that is safe on any file system, and that follows from no other name."""
    folded = (unicodedata.normalize("NFKC", name.casefold()).casefold() for name in names)
    stems = [re.sub(r"\W+", "-", name)[:_LONGEST_STEM].strip("-") for name in folded]
    uses = Counter(stems)
    paths = {}
    for name, stem in zip(names, stems, strict=True):
        mark = "" if stem and uses[stem] == 1 else sha256(name.encode()).hexdigest()[:10]
        # The prefix also avoids the names that Windows reserves, such as `con`. No stem has `--`.
        paths[name] = f"units/report-{stem}{'--' * bool(mark)}{mark}.html"
    return paths


def unit_page(unit: UnitSummary, outcome_words: str, simulated: bool) -> Page:
    span = f", {' to '.join(dict.fromkeys(unit.span))}" if unit.span else ""
    sections = [_comparison(unit), _course(unit), _case_mix(unit), _completeness(unit)]
    return Page(
        title=f"Unit report: {unit.name}",
        subtitle=f"Intensive care admissions{span}",
        summary=_opening(unit),
        sections=[*(s for s in sections if s.blocks), _reading(unit, outcome_words)],
        tiles=_tiles(unit),
        simulated=simulated,
    )


def _opening(unit: UnitSummary) -> list[str]:
    if unit.doubtful_data:
        first = (
            "This report cannot judge your unit's mortality. Too much of its data is missing for "
            "a fair comparison, which says nothing about the quality of care. Please ask the "
            "registry which records to complete."
        )
    elif unit.outcome is None:
        first = (
            f"Your unit had {number(unit.admissions) if unit.admissions else _SMALL} admissions. "
            f"There were {_SMALL} deaths or {_SMALL} survivors, so no result is shown: it could "
            "identify a patient. The registry can tell you more in confidence."
        )
    else:
        first = _mortality(unit, unit.outcome)
    data = [f"{unit.left_out:,} admissions could not be counted."] if unit.left_out else []
    items = (item for item in unit.missing if item.label != COUNTABLE)
    if worse := [item.label for item in items if _gap(item) > _NOTABLE_GAP]:
        data.append(f"Missing far more often than at other units: {', '.join(worse[:5])}.")
    second = [_use(unit.use)] if unit.use else []
    if unit.outcome and unit.peers:
        second.insert(
            0,
            f"Your patients' mean risk of death was {number(unit.outcome.mean_risk, '.0%')}, "
            f"against {number(unit.peers.mean_risk, '.0%')} at the middle one of the other units.",
        )
    paragraphs = [first, " ".join(second), " ".join(data)]
    return [paragraph for paragraph in paragraphs if paragraph]


def _mortality(unit: UnitSummary, outcome: Outcome) -> str:
    standard = "that of the other units" if unit.against_peers else "what the risks predict"
    text = (
        f"Allowing for how ill your patients were, your unit's mortality was "
        f"{_READINGS[outcome.verdict].format(standard)}. Of {unit.admissions:,} patients admitted, "
        f"{outcome.deaths:,} died. Their risks predicted {outcome.expected:,.0f} deaths"
    )
    if outcome.at_common_level is not None:
        text += f", and a typical unit of this registry would have had {outcome.at_common_level:,}"
    text += "."
    if outcome.alarm:
        text += f" Monitoring over time gave a warning of more deaths in {outcome.alarm}."
    if outcome.alarm or side_of(outcome.verdict) > 0:
        text += " This is a reason to check the data and review the cases, not proof of poor care."
    return text


def _use(use: Use) -> str:
    sru, reading = use.sru, ("about as long as", "longer than", "shorter than")
    text = (
        f"They stayed {use.mean_days:.1f} days on average, {reading[side_of(use.verdict)]} "
        f"the {use.expected_days:.1f} days of equally ill patients in the registry."
    )
    if sru["low"] is None or sru["high"] is None:
        return text
    if sru["low"] <= 1 <= sru["high"]:
        return f"{text} The ICU days used for each survivor were not clearly different from usual."
    excess = point(sru) - 1
    amount = f"{100 * abs(excess):.0f} % {'more' if excess > 0 else 'fewer'}"
    return f"{text} For each survivor, the unit used {amount} ICU days than usual."


def _tiles(unit: UnitSummary) -> list[Tile]:
    if unit.outcome is None:
        return []
    outcome = unit.outcome
    tiles = [
        Tile("Admissions", number(unit.admissions)),
        Tile("Deaths", number(outcome.deaths), f"{outcome.expected:,.1f} expected"),
        Tile("Mortality ratio (SMR)", *shown(outcome.smr, ".2f")),
    ]
    return tiles + ([Tile("Resource use (SRU)", *shown(unit.use.sru, ".2f"))] if unit.use else [])


def _comparison(unit: UnitSummary) -> Section:
    outcome, use, peers = unit.outcome, unit.use, unit.peers
    blocks: list[Block] = []
    if outcome is None:
        return Section("", blocks)
    if peers is None:
        text = "Other units are not shown: there are too few of them to stay anonymous."
        return Section("Your unit among the others", [Text(text)])
    rows = [
        ("Deaths over those expected (SMR)", with_interval(outcome.smr, ".2f"), peers.smr, ".2f")
    ]
    if outcome.shrunk_smr:
        blocks.append(among_peers_figure(outcome.shrunk_smr, peers.shrunk_smrs))
        shrunken = with_interval(outcome.shrunk_smr, ".2f")
        rows.append(("The same, shrunken to allow for chance", shrunken, peers.shrunk_smr, ".2f"))
    if use and use.quadrant and peers.medians:
        own = outcome.smr["estimate"], point(use.sru)
        blocks.append(matrix_figure(own, peers.efficiency, peers.medians, QUADRANTS[use.quadrant]))
    if use:
        days = f"{use.mean_days:.1f} ({use.expected_days:.1f} expected)"
        sru = with_interval(use.sru, ".2f")
        rows.append(("ICU days for each survivor, over those usual (SRU)", sru, peers.sru, ".2f"))
        rows.append((f"Mean ICU stay, up to {COUNTED_DAYS} days", days, peers.mean_days, ".1f"))
    if unit.has_readmissions:
        rate = with_interval(unit.readmission, ".1%") if unit.readmission else "too few to show"
        rows.append(("Readmitted within 48 hours", rate, peers.readmission, ".1%"))
    cells = [{"Measure": m, _HERE: own, _PEERS: number(rest, form)} for m, own, rest, form in rows]
    return Section("Your unit among the others", [*blocks, Table("results", "", cells)])


def _course(unit: UnitSummary) -> Section:
    blocks: list[Block] = []
    if unit.course and unit.outcome:
        rows = [{"Period": period["period"], **counts_of(period)} for period in unit.course]
        caption = "Periods are joined where a count would be small."
        if unit.outcome.monitored and not unit.outcome.alarm:
            caption += " Monitoring for doubled odds of death (CUSUM) gave no warning."
        blocks += [
            course_figure(unit.course, unit.outcome.smr["estimate"]),
            Table("course", caption, rows, FORMATS, shown=len(rows)),
        ]
    return Section("Mortality over time", blocks)


def _case_mix(unit: UnitSummary) -> Section:
    rows = [
        {
            "Patients by": "" if index else title,
            "Group": share.label,
            "Admissions": share.admissions,
        }
        | {_HERE: share.share}
        | ({_PEERS: share.peers} if unit.peers else {})
        for title, shares in unit.case_mix.items()
        for index, share in enumerate(shares)
    ]
    caption = (
        f"Small groups are joined. Where {_SMALL} values are not recorded, they count with the "
        "largest group."
    )
    table = Table("case-mix", caption, rows, {_HERE: ".0%", _PEERS: ".0%"})
    return Section("Your patients", [table] * bool(rows))


def _gap(item: Share) -> float:
    own = item.share or float(item.nearly_all)
    return 0.0 if item.peers is None else own - item.peers


def _completeness(unit: UnitSummary) -> Section:
    def here(item: Share) -> str:
        if item.admissions is None:
            return "all, or nearly all" if item.nearly_all else f"none, or {_SMALL}"
        return f"{item.admissions:,} ({number(item.share, '.1%')})"

    def weight(item: Share) -> tuple[float, float, str]:
        """From what is shown, so that the order tells nothing about a hidden count."""
        return -round(max(_gap(item), 0), 2), -round(item.peers or item.share or 0, 3), item.label

    items = sorted(unit.missing, key=weight)
    rows = [
        {"Not recorded": item.label, _HERE: here(item)}
        | ({_PEERS: number(item.peers, ".1%")} if unit.peers else {})
        for item in items[:_MOST_ITEMS]
    ]
    caption = (
        "An admission is counted only if it has a risk and an outcome. In a severity "
        "score, a missing value usually counts as normal, which raises the SMR."
    )
    if len(items) > _MOST_ITEMS:
        caption += f" These {_MOST_ITEMS} items are missing most often, here or at the other units."
    return Section("How complete your data is", [Table("missing", caption, rows)] * bool(rows))


def _reading(unit: UnitSummary, outcome_words: str) -> Section:
    items = [f"The outcome is {outcome_words}. Each hospital admission counts once."]
    if unit.outcome:
        items.append(
            "The standardised mortality ratio (SMR) is the number of deaths, over the number that "
            "the patients' risks predict. Risks are often too high or too low at every unit, so "
            "compare your SMR with the other units' and not with 1. An interval shows how far "
            "chance could have moved a figure."
        )
    if unit.outcome and unit.outcome.shrunk_smr:
        items.append(
            "The shrunken SMR is drawn towards the average of all units, the more so the smaller "
            "the unit. It is the fairer figure for ranking."
        )
    if unit.use:
        items.append(
            "Standardised resource use (SRU) is your ICU days, over those that the registry needed "
            "for as many survivors of the same severity. In the mean stay, a stay counts for at "
            f"most {COUNTED_DAYS} days."
        )
    items.append(
        f"To protect patients, no count under {SMALLEST_COUNT} is shown, not even zero. Other "
        "units are anonymous, and those with such counts are left out of the comparisons."
    )
    return Section("How to read this report", [Bullets(items)])
