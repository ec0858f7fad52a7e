"""`icurisk train`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from icurisk.commands.declaration import (
    DATA,
    FITTING,
    MODEL_OUT,
    READING,
    REPORT,
    VALIDATION,
    command,
)
from icurisk.commands.held_out import HELD_OUT, check_held_out, with_held_out
from icurisk.errors import UsageError
from icurisk.models.recipes import DEFAULT_MODEL, FORMULA, MODELS, SCORE_MODELS
from icurisk.scores.catalogue import score_of_model
lazy from icurisk.commands.call import Call, Data, PathLike, Result
lazy from icurisk.commands.result import SIMULATED_NOTICE
lazy from icurisk.files import together
lazy from icurisk.models.checks.site_gaps import lacking_sentence, sites_lacking_inputs
lazy from icurisk.models.landmarks import LANDMARK_HOURS
lazy from icurisk.models.recipes.ensemble import with_directions
lazy from icurisk.models.recipes.formula import choose_recipes, for_reading, separated_predictors
lazy from icurisk.models.storage.model_file import save_model
lazy from icurisk.models.training import train_model, training_data
lazy from icurisk.report.development import training_page
lazy from icurisk.report.model.odds_ratios import separation_notices
lazy from icurisk.report.tables import number
lazy from icurisk.report.wording import flow_sentences
lazy from icurisk.report.writing import RESULTS
lazy from icurisk.validation.development import check_validation, validate_training


@command(
    DATA,
    MODEL_OUT,
    replace(
        REPORT,
        help="Also validate it on held-out stays, and write a report here.",
        in_python="True keeps the report in memory.",
    ),
    HELD_OUT,
    options=(
        "model",
        "formula",
        "incomplete",
        "harmful",
        *FITTING,
        *VALIDATION,
        "journal",
        *READING,
    ),
    more_help=f"Models: {', '.join(MODELS)}. The default is {DEFAULT_MODEL}. {SCORE_MODELS}",
)
def train(
    call: Call,
    data: Data,
    *,
    out: PathLike | None = None,
    report: PathLike | bool | None = None,
    held_out: PathLike | None = None,
) -> Result:
    """Train a calibrated model.

    The model is `result.model`. `report` also validates the whole procedure on held-out stays.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data = "simulated/registry.csv"
    >>> icurisk.train(data, outcome="died", predictors=["Age", "GCS"], model="gam").model
    RiskModel('gam', trained on 400 stays of 'registry.csv')
    """

    if not report:
        call.refuse({*VALIDATION, "journal"} - {"site"}, "without --report DIR")
        if held_out is not None:
            raise UsageError("--held-out needs --report DIR, since only that holds stays out.")
    check_held_out(held_out, report)
    call.refuse_unused_folds()
    call = _with_one_model(call)
    (recipe,) = choose_recipes([call.spec.model or DEFAULT_MODEL], call.spec)
    if recipe.formula:
        call.refuse(["predictors"], "with a formula")
    if score_of_model(recipe.name):
        call.refuse_unused_score("with this model", recipe.feature_set)
    spec = for_reading([recipe], call.spec)
    by_hour = recipe.is_by_hour(spec.set or recipe.feature_set)
    until = LANDMARK_HOURS[-1] if by_hour and spec.hours is None else None
    dataset = training_data(call.read(data, spec, until=until), recipe, spec)
    call.refuse_unused_columns(dataset.feature_set.name)
    if spec.harmful:
        recipe = with_directions(recipe, spec.harmful, dataset.feature_set.name)
    if report:
        check_validation(recipe, dataset, spec)
    model = train_model(recipe, dataset, spec)
    # Saved first, so that a failure in the report does not cost the training. But a new model must
    # never stand beside an earlier model's report.
    waits = _holds_earlier_run(report, held_out)
    if out is not None and not waits:
        save_model(model, out)
    written = [] if out is None else [out]

    if report:
        results, risks = validate_training(recipe, dataset, spec, model)
        page = training_page(results)
        with together():
            if out is not None and waits:
                save_model(model, out)
            result = call.report(page, results, None if report is True else report)
            result = with_held_out(result, risks, held_out)
        return replace(result, model=model, written=[*written, *result.written])
    flow, lacking = dataset.flow(), sites_lacking_inputs(dataset)
    summary = [
        f"Trained {recipe.name} on {flow['stays']:,} stays with {flow['deaths']:,} deaths. "
        f"It predicts {flow['outcome']} from a risk of {number(model.threshold, '.1%')}.",
        *[lacking_sentence(lacking)] * bool(lacking),
        *flow_sentences(flow),
        "Add --report DIR to see how good it is.",
    ]
    notices = [SIMULATED_NOTICE] * flow["simulated"] + flow["remarks"]
    notices += [each.text for each in separation_notices(separated_predictors(model.blend))]
    return Result(summary, notices, {"flow": flow}, model=model, written=written)


def _holds_earlier_run(report: PathLike | bool | None, held_out: PathLike | None) -> bool:
    results = None if report is None or isinstance(report, bool) else Path(report, RESULTS)
    return any(Path(file).exists() for file in (results, held_out) if file)


def _with_one_model(call: Call) -> Call:
    """A formula names the model. Of a model and a formula, the call's own beats a spec file's."""
    spec = call.spec
    if spec.formula is None:
        return call
    if spec.model in (None, FORMULA) or ("formula" in call.given and "model" not in call.given):
        return replace(call, spec=spec.updated(model=FORMULA))
    if "model" in call.given and "formula" not in call.given:
        return replace(call, spec=spec.updated(formula=None))
    raise UsageError("Give either --model or --formula: a formula is a model of its own.")
