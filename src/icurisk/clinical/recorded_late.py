"""What a table's header says about when its column was filled in."""

import re
from dataclasses import dataclass
from functools import cache

from icurisk.clinical.dictionary import load_data_file


@dataclass(frozen=True)
class _Rule:
    what: str
    pattern: str
    unless: str | None = None


@dataclass(frozen=True)
class _Rules:
    known_in_time: str
    late: tuple[_Rule, ...]


@cache
def _rules() -> _Rules:
    return load_data_file(__package__, "recorded_late.toml", _Rules)


def recorded_late(header: str) -> str | None:
    """What the column holds, such as "a cost", if that is known only after admission."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+", " ", header)
    words = " ".join(words.casefold().split())
    if re.search(_rules().known_in_time, words):
        return None
    for rule in _rules().late:
        if re.search(rule.pattern, words) and not (rule.unless and re.search(rule.unless, words)):
            return rule.what
    return None
