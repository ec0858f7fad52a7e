"""The results that `train --report`, `evaluate` and `compare` share."""

from collections.abc import Mapping
from typing import TypedDict

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import Flow
from icurisk.validation.description.table_one import TableOne
from icurisk.validation.incumbent import IncumbentResults
from icurisk.validation.site_summary import SiteSummary, site_summary
from icurisk.validation.splits import Scheme
from icurisk.validation.statistics.assessment import Assessment, assess, outcomes_of
from icurisk.validation.statistics.sample_size import SampleSize
from icurisk.validation.subgroups import Grouping, Subgroup, subgroup_results
from icurisk.validation.subject import Subject


class StudyResults(TypedDict):
    """What a run has once, however many models it validates."""

    flow: Flow
    scheme: Scheme
    threshold_given: bool
    incumbent: IncumbentResults | None
    sample_size: SampleSize


class ModelResults(Assessment):
    """What a run has for each model, or column of risks."""

    subject: Subject
    subgroups: list[Subgroup]
    site_summary: SiteSummary
    challenge_scores: bool
    """Whether a report shows Events 1 and 2."""


class ValidationResults(StudyResults, ModelResults):
    """A run on one model."""

    threshold: float | None
    table_one: TableOne


def model_results(
    subject: Subject,
    data: Dataset,
    by: Mapping[str, Grouping],
    rows: Ints,
    risks: Floats,
    predicted: Bools | None,
    threshold: float | None = None,
    fitted: bool = False,
) -> ModelResults:
    """`assess` the risks of the dataset's `rows`, overall and by subgroup."""
    died, patients = outcomes_of(data, rows)
    return {
        "subject": subject,
        **assess(died, risks, patients, predicted, fitted, threshold),
        "site_summary": site_summary(data, rows, risks),
        "subgroups": subgroup_results(by, rows, died, risks, patients, predicted),
        "challenge_scores": data.cohort.source.challenge_scores,
    }
