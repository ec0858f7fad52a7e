"""`icurisk audit`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from icurisk.commands.declaration import APPLYING, DATA, MODEL, REPORT_OUT, command

if TYPE_CHECKING:
    from icurisk.commands.call import Call, Data, Model, PathLike, Result


@command(
    DATA,
    replace(MODEL, help="A model trained with --set saps2. Or give --risk."),
    REPORT_OUT,
    options=("risk", "site", "date", "period", "against", "false_alarms", *APPLYING),
)
def audit(
    call: Call, data: Data, *, model: Model | None = None, out: PathLike | None = None
) -> Result:
    """Compare deaths with those expected, by site and period.

    The risks come from a `model` of the first day, or from the column `risk`. The report has
    funnel plots, VLAD and CUSUM charts, and the result's table has a row for each site.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, outcome="died", model="saps2").model
    >>> result = icurisk.audit(data, model=model, site="site")
    >>> result.table["admissions"].sum()
    400
    """
    import polars as pl

    from icurisk.report.audit import audit_page
    from icurisk.validation.audit.expected import expected_by_column, expected_by_model
    from icurisk.validation.audit.suitability import check_model
    from icurisk.validation.audit.summary import AuditResults, audit_admissions

    call = call.with_risks_from(model)
    spec = call.spec
    if model is None:
        admissions, basis = expected_by_column(call.read(data), spec)
    else:
        fitted = call.load(model)
        check_model(fitted, spec)
        fitted, cohort, reading = call.read_for(fitted, data)
        admissions, basis = expected_by_model(cohort, fitted, reading)
    audited = audit_admissions(admissions, spec.period, spec.against, spec.false_alarms)
    if audited["time"] is None:
        call.refuse(["period", "false_alarms"], "without admission dates (--date)")
    results: AuditResults = {**basis, **audited}
    result = call.report(audit_page(results), results, out)
    return replace(result, table=pl.json_normalize(results["sites"], separator="_"))
