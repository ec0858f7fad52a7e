"""`icurisk describe`."""

from __future__ import annotations

from icurisk.commands.declaration import DATA, READING, REPORT_OUT, command
lazy from icurisk.commands.call import DEFAULT_HOURS, Call, Data, PathLike, Result
lazy from icurisk.report.description import description_page
lazy from icurisk.sources.survey import Survey
lazy from icurisk.validation.description.summary import describe_cohort


@command(
    DATA,
    REPORT_OUT,
    options=(
        *("predictors", "categorical", "confirm", "site", "date", "period", "hours", "journal"),
        *READING,
    ),
)
def describe(call: Call, data: Data, *, out: PathLike | None = None) -> Result:
    """Describe any data: Table 1, missing values, charting and every fault found.

    It needs no outcome. Of a table it describes the predictors, or else all columns but ids.
    `result["faults"]` has each fault's `code`, `column` and `text`.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> result = icurisk.describe("simulated/registry.csv", outcome="died")
    >>> list(result["table_one"]["groups"])
    ['Died', 'Survived']
    """

    survey, hours = Survey(), call.spec.hours or DEFAULT_HOURS
    cohort = call.read(survey.cohort(data, call.spec, hours))
    if cohort.source.time_series:
        call.refuse(["predictors", "categorical", "confirm"], "on time series")
    if cohort.source.dates != "real" or not (call.spec.date or cohort.stays["admitted_at"].count()):
        call.refuse(["period"], "without real dates of admission")
    results = describe_cohort(cohort, survey, call.spec, hours)
    return call.report(description_page(results), results, out)
