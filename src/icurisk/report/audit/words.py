"""Words and cells that the parts of an audit's reports share."""

from collections.abc import Iterable

from icurisk.errors import listing
from icurisk.report.tables import number
from icurisk.validation.audit.ratios import Funnel, Mortality, Smr
from icurisk.validation.audit.resources import Quadrant
from icurisk.validation.audit.sites import Site
from icurisk.validation.statistics.estimates import Estimate

SMR, SHRUNKEN, TO_PEERS = "SMR (95 % interval)", "Shrunken SMR", "Ratio to the common level"
FORMATS = {"Expected": ",.1f", SMR: ".2f", SHRUNKEN: ".2f", TO_PEERS: ".2f"}
QUADRANTS: dict[Quadrant, str] = {
    "most efficient": "lower mortality, fewer days",
    "overachieving": "lower mortality, more days",
    "underachieving": "higher mortality, fewer days",
    "least efficient": "higher mortality, more days",
}

MOST_NAMES = 10


def shown(ratio: Smr | Estimate, form: str | None = None) -> tuple[str, str]:
    """A ratio and its interval, with a third decimal where the interval is narrow."""
    low, high = ratio["low"], ratio["high"]
    form = form or (".3f" if (high or 0) - (low or 0) < 0.1 else ".2f")
    return number(ratio["estimate"], form), f"{number(low, form)} to {number(high, form)}"


def with_interval(ratio: Smr | Estimate, form: str | None = None) -> str:
    return "{} (95 % interval {})".format(*shown(ratio, form))


def names_of(sites: Iterable[Site]) -> str:
    return listing((site["site"] for site in sites), most=MOST_NAMES)


def level_of(funnel: Funnel | None) -> str:
    return "the sites' common level" if funnel and funnel["peer_level"] else "the risks"


def counts_of(row: Mortality) -> dict[str, object]:
    return {
        "Admissions": row["admissions"],
        "Deaths": row["deaths"],
        "Expected": row["expected"],
        SMR: row["smr"],
    }
