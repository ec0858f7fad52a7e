"""Phrases that several commands and reports share."""

from collections.abc import Mapping

from icurisk.errors import listing
from icurisk.feature_sets.flow import SourceFlow


def flow_sentences(flow: SourceFlow) -> list[str]:
    """What was left out, and why."""
    parts = {
        "Stays left out": flow["excluded"],
        "Not read": flow["unread"],
        "Values dropped": flow["dropped"],
    }
    return [f"{title}: {_by_reason(counts)}." for title, counts in parts.items() if counts]


def _by_reason(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    reasons = listing((f"{count:,} {reason}" for reason, count in ranked), most=4)
    return reasons if len(counts) == 1 else f"{sum(counts.values()):,} ({reasons})"
