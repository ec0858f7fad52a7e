"""The report of `describe`."""

from collections import Counter

lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import counted, listing
from icurisk.report.axes import shortened
from icurisk.report.page import WIDE, Block, Cell, Figure, Page, Section, Table, Text
from icurisk.report.style import INK, LIGHT
from icurisk.report.tables import number
from icurisk.report.validation.table_one import table_one_sections
from icurisk.report.wording import flow_sentences
from icurisk.validation.description.gaps import Missingness
from icurisk.validation.description.summary import Description

_KINDS = {
    "totals": "Row of totals",
    "refused": "Stops other commands",
    "unreadable": "Unreadable cells",
    "stay_id": "Repeated or blank ids",
    "blank_group": "Blank groups",
    "outcome": "Unclear outcome",
    "unit_or_coding": "Unit or coding",
    "implausible": "Implausible values",
    "code_for_unknown": "Code for unknown",
    "suspected_leak": "Suspected leak",
}
_MOST_PLOTTED = 40


def description_page(results: Description) -> Page:
    flow, stays, missing = results["flow"], results["flow"]["stays"], results["missing"]
    variables = counted(len(results["table_one"]["variables"]), "variable")
    return Page(
        title=f"Description of {flow['source']}",
        subtitle=f"All stays of {flow['description']}",
        summary=[
            f"The data holds {counted(stays, 'stay')} of {counted(flow['patients'], 'patient')}. "
            + _outcomes(results),
            f"Of {variables}, {len(missing['by_variable']):,} had missing values; "
            f"{counted(missing['complete'], 'stay')} had them all.",
            _fault_sentence(results),
            *flow_sentences(flow),
        ],
        simulated=flow["simulated"],
        sections=[
            *_fault_sections(results),
            *table_one_sections(results["table_one"]),
            *table_one_sections(results["by_site"], "By site"),
            *table_one_sections(results["by_period"], "By period"),
            *_missing_sections(missing, stays),
            *_charting_sections(results),
        ],
    )


def _outcomes(results: Description) -> str:
    flow, known = results["flow"], results["outcomes"]
    if not known:
        return "No outcome was read, so none divides Table 1 or shows which columns reveal it."
    among = "Of these" if known == flow["stays"] else f"Of the {known:,} with a known outcome"
    rate = number(flow["deaths"] / known, ".1%")
    return f"{among}, {flow['deaths']:,} ({rate}) ended in {flow['outcome']}."


def _fault_sentence(results: Description) -> str:
    if not results["faults"]:
        return "No column has a fault that the checks can find."
    kinds = Counter(_KINDS[fault["code"]].lower() for fault in results["faults"])
    each = listing((f"{kind} ({count:,})" for kind, count in kinds.most_common()), len(_KINDS))
    return f"Found {counted(kinds.total(), 'fault')}: {each}."


def _fault_sections(results: Description) -> list[Section]:
    flow = results["flow"]
    faults = [
        {"Fault": _KINDS[fault["code"]], "Column": fault["column"], "Found": fault["text"]}
        for fault in results["faults"]
    ]
    stages = {
        "not read": flow["unread"],
        "dropped": flow["dropped"],
        f"stays that a model of {results['hours'] or 0:g} hours leaves out": results["ineligible"],
    }
    losses = [
        {"What": stage, "Reason": reason, "Count": count}
        for stage, counts in stages.items()
        for reason, count in sorted(counts.items(), key=lambda pair: -pair[1])
    ]
    blocks: list[Block] = []
    if faults:
        caption = (
            "A fault matters only to a run that uses its column, and a unit or coding only to a "
            "score or to a column that you mapped."
        )
        blocks.append(Table("faults", caption, faults, shown=len(faults)))
    if losses:
        blocks.append(Table("left-out", "Values and stays that a run would not use.", losses))
    if others := results["not_described"]:
        each = listing((f"{name} ({why})" for name, why in others.items()), most=40)
        blocks.append(Text(f"These columns are not described: {each}."))
    return [Section("Faults and losses", blocks)] if blocks else []


def _missing_sections(missing: Missingness, stays: int) -> list[Section]:
    patterns, names = missing["patterns"], list(missing["by_variable"])[:_MOST_PLOTTED]
    if not patterns:
        return []

    def draw(canvas: Canvas) -> None:

        axes = canvas.add_subplot(ylabel="Stays with the pattern")
        marks = [[name in pattern["missing"] for name in names] for pattern in patterns]
        shades = ListedColormap([LIGHT, INK])
        axes.pcolormesh(marks, cmap=shades, vmin=0, vmax=1, edgecolor="white", linewidth=1)
        shares = (number(missing["by_variable"][name] / stays, ".0%") for name in names)
        labels = [f"{shortened(n, 20)} ({share})" for n, share in zip(names, shares, strict=True)]
        axes.set_xticks([at + 0.5 for at in range(len(names))], labels, rotation=90)
        sizes = [f"{pattern['stays']:,}" for pattern in patterns]
        axes.set_yticks([at + 0.5 for at in range(len(sizes))], sizes)
        axes.invert_yaxis()
        axes.grid(visible=False)

    rows = [
        {
            "Stays": {"estimate": pattern["stays"], "share": pattern["stays"] / stays},
            "Missing": ", ".join(pattern["missing"]) or "nothing",
        }
        for pattern in patterns
    ]
    common = f"The most common {len(patterns)} of {missing['distinct_patterns']:,} patterns."
    caption = f"{common} Dark is missing. Beside each name is the share of all stays that lack it."
    if len(names) < len(missing["by_variable"]):
        caption += f" These are the {len(names)} variables that are missing most."
    blocks: list[Block] = [
        Figure("missing-patterns", caption, draw, (WIDE[0], 2 + 0.2 * len(patterns))),
        Table("missing-patterns", common, rows, shown=5),
    ]
    return [Section("Patterns of missing values", blocks)]


def _charting_sections(results: Description) -> list[Section]:
    rows = [
        {
            "Variable": each["variable"],
            "Stays": {"estimate": each["stays"], "share": each["stays"] / results["flow"]["stays"]},
            "Readings": each["readings"],
            "Readings a stay": Cell(
                dict(zip(("low", "estimate", "high"), each["readings_a_stay"], strict=True)), ",.0f"
            ),
            "Hour of the first": Cell(each["first_hour"], ".1f"),
            "Hours between": Cell(each["hours_between"], ".1f"),
        }
        for each in results["charting"]
    ]
    caption = (
        f"Plausible readings in the first {results['hours'] or 0:g} hours. The last three columns "
        "are medians (with quartiles) over the stays that have the variable."
    )
    table = Table("charting", caption, rows, shown=60)
    return [Section("How often each variable is charted", [table])] if rows else []
