"""Sentences that several commands print."""

from collections.abc import Mapping
from typing import Any

from icurisk.errors import listing


def flow_sentences(flow: Mapping[str, Any]) -> list[str]:
    """What a `Dataset.flow()` left out, and why."""
    parts = {"Stays left out": "excluded", "Not read": "unread", "Values dropped": "dropped"}
    return [f"{title}: {_counted(flow[key])}." for title, key in parts.items() if flow[key]]


def _counted(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    reasons = listing((f"{count:,} {reason}" for reason, count in ranked), most=4)
    return reasons if len(counts) == 1 else f"{sum(counts.values()):,} ({reasons})"
