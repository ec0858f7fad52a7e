"""`icurisk evaluate`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from icurisk.commands.inputs import SpecSource, as_model, read_guarded, settle
from icurisk.commands.result import Result, reported
from icurisk.errors import UsageError
from icurisk.files import PathLike
from icurisk.report.evaluation import evaluation_page
from icurisk.sources.reading import Data
from icurisk.validation.evaluation import evaluate_column, evaluate_model

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel


def evaluate(
    data: Data,
    *,
    model: "RiskModel | PathLike | None" = None,
    out: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """Validate a model, or the column of risks named by `risk`, against known outcomes.

    `result["metrics"]["auroc"]` holds `estimate`, `low` and `high`, as does every other metric.
    """
    settled = settle("evaluate", spec, options)
    if (model is None and settled.risk is None) or (model is not None and options.get("risk")):
        raise UsageError("Give either --model MODEL, or --risk COL with --outcome COL.")
    if model is None:
        if options.get("score") and settled.incumbent != "saps2":
            raise UsageError("With --risk, --score has no effect without --incumbent saps2.")
        results = evaluate_column(read_guarded(data, settled, [out], spec), settled)
    else:
        fitted = as_model(model)
        settled = replace(settled, risk=None)
        reading = fitted.reading_spec(settled, data)
        results = evaluate_model(fitted, read_guarded(data, reading, [out], spec, model), reading)
    return reported(evaluation_page(results), results, settled, out)
