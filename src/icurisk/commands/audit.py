"""`icurisk audit`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from icurisk.commands.inputs import SpecSource, as_model, read_guarded, settle
from icurisk.commands.result import Result, reported
from icurisk.errors import UsageError
from icurisk.files import PathLike
from icurisk.report.audit import audit_page
from icurisk.sources.reading import Data
from icurisk.validation.audit.expected import expected_by_column, expected_by_model
from icurisk.validation.audit.suitability import check_model
from icurisk.validation.audit.summary import audit_admissions

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel


def audit(
    data: Data,
    *,
    model: "RiskModel | PathLike | None" = None,
    out: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """Observed against expected deaths by site and period, with funnel plots, VLAD and CUSUM.

    The risks come from a `model` of the first day, or from the column `risk`. The result's table
    has a row for each site.
    """
    settled = settle("audit", spec, options)
    if (model is None and settled.risk is None) or (model is not None and options.get("risk")):
        raise UsageError("Give either --model MODEL, or --risk COL with --outcome COL.")
    if model is None:
        admissions, basis = expected_by_column(read_guarded(data, settled, [out], spec), settled)
    else:
        fitted = as_model(model)
        settled = replace(settled, risk=None)
        check_model(fitted, settled)
        reading = fitted.reading_spec(settled, data)
        cohort = read_guarded(data, reading, [out], spec, model)
        admissions, basis = expected_by_model(cohort, fitted, reading)
    results = basis | audit_admissions(
        admissions, settled.period, settled.against, settled.false_alarms
    )
    result = reported(audit_page(results), results, settled, out)
    return replace(result, table=pl.json_normalize(results["sites"], separator="_"))
