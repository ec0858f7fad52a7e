"""Steinmeyer and Wiese's protocol, on the challenge's sets or on MIMIC."""

from collections.abc import Mapping
from typing import Any

from icurisk.sources.cohort import Cohort
from icurisk.spec import Spec
from icurisk.studies.steinmeyer.challenge import on_challenge
from icurisk.studies.steinmeyer.mimic import on_mimic
from icurisk.studies.steinmeyer.sets import MIMIC, read_sets

__all__ = ["read_sets", "reproduce_steinmeyer"]


def reproduce_steinmeyer(sets: Mapping[str, Cohort], spec: Spec) -> dict[str, Any]:
    """The study on what `read_sets` gave, as plain data."""
    return on_mimic(sets[MIMIC], spec) if MIMIC in sets else on_challenge(sets, spec)
