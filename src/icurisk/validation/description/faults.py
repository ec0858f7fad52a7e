"""The checks that stop training on a table, run on every column without stopping."""

from collections.abc import Iterator

from icurisk.clinical.dictionary import dictionary
from icurisk.errors import InputError
from icurisk.feature_sets.cleaning import dropped_as
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.leaks import suspected_leaks
from icurisk.feature_sets.unknown_codes import refuse_codes_for_unknown
from icurisk.sources.cohort import Cohort
from icurisk.sources.survey import Fault
from icurisk.spec import ReadingOptions


def reading_faults(cohort: Cohort, spec: ReadingOptions) -> Iterator[Fault]:
    """What the reader kept for the step that would need the column."""
    if cohort.outcome_fault:
        yield Fault(code="outcome", column=spec.outcome, text=cohort.outcome_fault)
    for header, fault in cohort.faults.items():
        if header in cohort.meanings:
            yield Fault(code="unit_or_coding", column=header, text=fault.cause)
    for values in cohort.clinical:
        meaning = cohort.meanings[values.name]
        if meaning.points or meaning.first_day or not values.dtype.is_numeric():
            continue
        variable = dictionary()[meaning.variable]
        if count := int((~values.is_between(*variable.plausible)).sum()):
            yield _implausible(meaning.variable, values.name, count)


def event_faults(dropped: dict[str, int]) -> Iterator[Fault]:
    """From the counts that cleaning gives."""
    for name in dictionary():
        if count := dropped.get(dropped_as(name)):
            yield _implausible(name, name, count)


def _implausible(name: str, column: str, count: int) -> Fault:
    variable = dictionary()[name]
    low, high = variable.plausible
    text = (
        f"Values that cannot be {variable.label}, since they lie outside {low:g} to "
        f"{high:g} {variable.unit}: {count:,}. Correct them, or leave them blank."
    )
    return Fault(code="implausible", column=column, text=text)


def predictor_faults(data: Dataset, spec: ReadingOptions) -> Iterator[Fault]:
    """`data` holds a table's columns as its features."""
    for column in data.features.columns:
        try:
            refuse_codes_for_unknown(data.cohort, spec.updated(predictors=(column.name,)))
        except InputError as error:
            yield Fault(code="code_for_unknown", column=column.name, text=str(error))
    known = data.without(data.stays["died"].is_null().to_numpy(), "outcome unknown")
    for name, sign in suspected_leaks(known, spec).items():
        text = (
            f"{sign[0].upper()}{sign[1:]}. Do not use it as a predictor if it was recorded later."
        )
        yield Fault(code="suspected_leak", column=name, text=text)
