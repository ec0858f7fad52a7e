"""All that `describe` finds in a cohort. No stay is left out, and no outcome is needed."""

from collections import Counter
from dataclasses import replace
from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.columns import Features
from icurisk.feature_sets.dataset import Dataset, build_dataset
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.feature_sets.flow import Flow, outcome_name
from icurisk.sources.cohort import Cohort
from icurisk.sources.survey import Fault, Survey
from icurisk.spec import AuditOptions
from icurisk.validation.description.faults import event_faults, predictor_faults, reading_faults
from icurisk.validation.description.gaps import Charting, Missingness, charting, missingness
from icurisk.validation.description.table_one import (
    TableOne,
    described_values,
    outcome_labels,
    pooled,
    table_one,
)
from icurisk.validation.periods import period_labels

_MOST_PERIODS = 8


class Description(TypedDict):
    flow: Flow
    outcomes: int
    """The stays whose outcome is known."""
    hours: float | None
    ineligible: dict[str, int]
    """The stays that a model of this window would leave out, by reason."""
    faults: list[Fault]
    not_described: dict[str, str]
    """Why each of a table's other columns is left out."""
    table_one: TableOne
    """By outcome, where there is one."""
    by_site: TableOne | None
    by_period: TableOne | None
    missing: Missingness
    charting: list[Charting]


def describe_cohort(
    cohort: Cohort, survey: Survey, spec: AuditOptions, hours: float
) -> Description:
    series, stays = cohort.source.time_series, cohort.stays
    reasons = exclusion_reasons(cohort, hours, keep_short_stays=False)
    charted, dropped = charting(cohort, hours, spec.jobs) if series else ([], {})
    faults = [*survey.faults, *reading_faults(cohort, spec), *event_faults(dropped)]
    if not series and (names := tuple(cohort.columns.columns)):
        unchecked = spec.updated(predictors=names, confirm=names)
        data = build_dataset(cohort, FEATURE_SETS["table"], unchecked)
        faults += predictor_faults(data, spec)
    else:
        inputs = tuple(each["variable"] for each in charted if each["variable"] in variables())
        features = Features(np.empty((stays.height, 0)), (), inputs, dropped)
        data = Dataset(cohort, FEATURE_SETS["table"], hours, reasons.clear(stays.height), features)
    data = replace(data, outcome=outcome_name(cohort.source, spec.outcome, spec.outcome_name))
    values = described_values(data)

    def by(name: str, labels: pl.Series) -> TableOne | None:
        varies = labels.drop_nulls().n_unique() > 1
        return table_one(values, name, labels, series) if varies else None

    by_period = None
    if cohort.source.dates == "real" and stays["admitted_at"].count():
        by_period = by(*period_labels(stays["admitted_at"], spec.period, _MOST_PERIODS))
    return {
        "flow": data.flow(),
        "outcomes": stays["died"].count(),
        "hours": hours if series else None,
        "ineligible": dict(Counter(reasons.drop_nulls().to_list()).most_common()),
        "faults": faults,
        "not_described": survey.not_described,
        "table_one": by("outcome", outcome_labels(data)) or table_one(values, time_series=series),
        "by_site": by("site", pooled(stays["site"])),
        "by_period": by_period,
        "missing": missingness(values, stays.height),
        "charting": charted,
    }
