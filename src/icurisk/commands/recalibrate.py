"""`icurisk recalibrate`."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from icurisk.commands.inputs import SpecSource, as_model, read_guarded, settle
from icurisk.commands.result import Result, reported
from icurisk.files import PathLike
from icurisk.models.model_file import save_model
from icurisk.models.risk_model import RiskModel
from icurisk.report.recalibration import recalibration_page
from icurisk.sources.reading import Data
from icurisk.validation.recalibration import recalibrated
from icurisk.validation.shift import charting_differences
from icurisk.validation.subject import simulation_notices


def recalibrate(
    model: RiskModel | PathLike,
    data: Data,
    *,
    out: PathLike | None = None,
    report: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """Update a model's intercept, and its slope if the deaths support that, on local stays.

    The new model is `.model`, and is written to `out`. `report` names a folder for the page.
    """
    settled = settle("recalibrate", spec, options)
    parent = as_model(model)
    reading = parent.reading_spec(settled, data)
    cohort = read_guarded(data, reading, [out, report], spec, model)
    dataset = parent.dataset(cohort, reading)[0]
    updated, results = recalibrated(parent, dataset, settled, _identity(model))
    results["notices"] = [
        *simulation_notices(parent, dataset),
        *results["flow"]["remarks"],
        *charting_differences(parent, dataset),
    ]
    page = recalibration_page(results)
    if out is not None:
        save_model(updated, out)
    result = reported(page, results, settled, report)
    written = result.written if out is None else [out, *result.written]
    return replace(result, model=updated, written=written)


def _identity(model: RiskModel | PathLike) -> dict[str, str | None]:
    """A model that was never saved has no name or checksum."""
    if isinstance(model, RiskModel):
        return {"file": None, "sha256": None}
    path = Path(model)
    return {"file": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
