"""`icurisk audit`."""

from __future__ import annotations

from dataclasses import replace

lazy import polars as pl

from icurisk.commands.declaration import APPLYING, DATA, MODEL, REPORT_OUT, command
lazy from icurisk.commands.call import Call, Data, Model, PathLike, Result
lazy from icurisk.report.audit.page import audit_page
lazy from icurisk.report.audit.unit import unit_paths
lazy from icurisk.validation.audit.expected import expected_by_column, expected_by_model
lazy from icurisk.validation.audit.suitability import check_model
lazy from icurisk.validation.audit.summary import AuditResults, audit_admissions
lazy from icurisk.validation.audit.units import unit_summaries


@command(
    DATA,
    replace(MODEL, help="A model of the first day, such as a score's. Or give --risk."),
    REPORT_OUT,
    options=(
        *("risk", "risk_unit", "score", "site", "date", "order", "los"),
        *("period", "against", "false_alarms", "unit_reports", "journal", *APPLYING),
    ),
)
def audit(
    call: Call, data: Data, *, model: Model | None = None, out: PathLike | None = None
) -> Result:
    """Compare each site's deaths and ICU days with those expected.

    The risks come from a `model` of the first day, or from the column `risk`. The report has
    funnel plots, shrunken SMRs, resource use, and VLAD and CUSUM charts. The result's table has a
    row for each site.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, outcome="died", model="saps2").model
    >>> result = icurisk.audit(data, model=model, site="site")
    >>> result.table["admissions"].sum()
    400
    """

    call = call.with_risks_from(model)
    spec = call.spec
    if out is None:
        call.refuse(["unit_reports"] * spec.unit_reports, "without a folder (--out)")
    if model is None:
        admissions, basis = expected_by_column(call.read(data), spec)
    else:
        fitted = call.load(model)
        check_model(fitted, spec)
        # The score also gives the strata of resource use, whatever the model needs.
        fitted, cohort, reading = replace(call, given=call.given - {"score"}).read_for(fitted, data)
        admissions, basis = expected_by_model(cohort, fitted, reading)
    audited = audit_admissions(admissions, spec.period, spec.against, spec.false_alarms)
    if audited["time"] is None:
        call.refuse(["period", "false_alarms"], "without admission dates (--date)")
    units = unit_summaries(admissions, audited) if spec.unit_reports and out is not None else []
    paths = unit_paths([unit.name for unit in units])
    results: AuditResults = {**basis, **audited, "unit_reports": paths}
    result = call.report(audit_page(results, units), results, out)
    rows = [
        {key: part for key, part in row.items() if part is not None} for row in audited["sites"]
    ]
    table = pl.json_normalize(rows, separator="_", infer_schema_length=None)
    return replace(result, table=table)
