"""The sentences that join a report's opening whenever they could change the reader's conclusion."""

from collections.abc import Mapping

from icurisk.errors import listing
from icurisk.models.checks.site_gaps import lacking_sentence
from icurisk.report.tables import number
from icurisk.sources.names import folded
from icurisk.validation.site_summary import SiteSummary


def site_sentences(found: SiteSummary) -> list[str]:
    sentences = []
    sides = {"higher": found["more_deaths"], "lower": found["fewer_deaths"]}
    if parts := [f"{side} at {_with_values(sites)}" for side, sites in sides.items() if sites]:
        sentences.append(
            f"The {found['sites']:,} sites differ beyond chance: observed/expected is "
            f"{', and '.join(parts)}."
        )
    if worse := found["ranked_worse"]:
        sentences.append(f"The AUROC is clearly lower at {_with_values(worse)}.")
    if found["lacking"]:
        sentences.append(lacking_sentence(found["lacking"]))
    if found["left_out"]:
        lost = (
            f"{site} ({each['stays']:,} of {each['read']:,} stays, {each['deaths']:,} known deaths)"
            for site, each in found["left_out"].items()
        )
        sentences.append(f"Far more stays were left out at {listing(lost, most=3)} than elsewhere.")
    return sentences


def outcome_sentences(predicted: str, observed: str, consequence: str) -> list[str]:
    """Where a model's outcome and the data's have different names."""
    if folded(predicted) == folded(observed):
        return []
    return [f"The model predicts {predicted}, but the outcome here is {observed}. {consequence}"]


def _with_values(sites: Mapping[str, float]) -> str:
    return listing((f"{site} ({number(value, '.2f')})" for site, value in sites.items()), most=5)
