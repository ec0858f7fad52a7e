"""Steinmeyer and Wiese's protocol, on the challenge's sets or on MIMIC."""

from collections.abc import Mapping

from icurisk.sources.cohort import Cohort
from icurisk.spec import ValidationOptions
from icurisk.studies.steinmeyer.challenge import ChallengeResults, on_challenge
from icurisk.studies.steinmeyer.mimic import MimicResults, on_mimic
from icurisk.studies.steinmeyer.sets import MIMIC, read_sets

__all__ = ["SteinmeyerResults", "read_sets", "reproduce_steinmeyer"]

SteinmeyerResults = ChallengeResults | MimicResults


def reproduce_steinmeyer(
    sets: Mapping[str, Cohort], options: ValidationOptions
) -> SteinmeyerResults:
    """`sets` comes from `read_sets`."""
    return on_mimic(sets[MIMIC], options) if MIMIC in sets else on_challenge(sets, options)
