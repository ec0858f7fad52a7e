"""The paper's figures."""

from dataclasses import dataclass

from icurisk.clinical.dictionary import load_data_file
from icurisk.validation.grid.experiment import ScoreName


@dataclass(frozen=True)
class _Published:
    results: dict[str, dict[ScoreName, float]]
    counts: dict[str, int]
    lists: dict[str, list[str]]


PUBLISHED = load_data_file("icurisk.studies.steinmeyer", "published.toml", _Published)
