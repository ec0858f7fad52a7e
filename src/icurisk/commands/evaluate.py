"""`icurisk evaluate`."""

from __future__ import annotations

from dataclasses import replace

from icurisk.commands.declaration import APPLYING, DATA, MODEL, REPORT_OUT, command
lazy from icurisk.commands.call import Call, Data, Model, PathLike, Result
lazy from icurisk.report.evaluation import evaluation_page, score_page
lazy from icurisk.validation.by_hour import hours_to_read
lazy from icurisk.validation.evaluation import (
    ColumnEvaluation,
    ModelEvaluation,
    evaluate_column,
    evaluate_model,
)
lazy from icurisk.validation.score_column import evaluate_score


@command(
    DATA,
    replace(MODEL, help="A model file. Or give --risk or --score."),
    REPORT_OUT,
    options=(
        *("risk", "risk_unit", "score", "threshold", "subgroups", "incumbent", "site", "seed"),
        *("at", "date", "period", "journal"),
        *APPLYING,
    ),
)
def evaluate(
    call: Call, data: Data, *, model: Model | None = None, out: PathLike | None = None
) -> Result:
    """Validate a model, or a column of risks or of points.

    `result["metrics"]["auroc"]` holds `estimate`, `low` and `high`, as does every other metric.

    Examples
    --------
    >>> truth = icurisk.simulate(stays=400, layout="table", out="simulated").table
    >>> result = icurisk.evaluate(truth, risk="true_risk", outcome="died")
    >>> auroc = result["metrics"]["auroc"]
    >>> 0.5 < auroc["low"] < auroc["estimate"] < auroc["high"]
    True
    """

    spec = call.spec
    if (
        model is None
        and "risk" not in call.given
        and spec.score
        and ("score" in call.given or spec.risk is None)
    ):
        call = replace(call, spec=spec.updated(risk=None))
        call.refuse(
            ["confirm", "at", "date", "period", *["risk_unit"] * (spec.incumbent is None)],
            "with --score",
        )
        points = evaluate_score(call.read(data), call.spec)
        return call.report(score_page(points), points, out)
    call = call.with_risks_from(model)
    results: ColumnEvaluation | ModelEvaluation
    if model is None:
        call.refuse_unused_score("with --risk")
        call.refuse(["at"], "with --risk")
        results = evaluate_column(call.read(data), call.spec)
    else:
        call.refuse(["risk_unit"] * (spec.incumbent is None), "with --model")
        fitted = call.load(model)
        results = evaluate_model(*call.read_for(fitted, data, hours_to_read(fitted, spec.at)))
    return call.report(evaluation_page(results), results, out)
