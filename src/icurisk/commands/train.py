"""`icurisk train`."""

from dataclasses import replace
from typing import Any

from icurisk.commands.inputs import SpecSource, read_guarded, settle
from icurisk.commands.options import VALIDATION
from icurisk.commands.result import SIMULATED_NOTICE, Result, reported
from icurisk.errors import UsageError
from icurisk.files import PathLike
from icurisk.models.model_file import save_model
from icurisk.models.recipes import DEFAULT_MODEL, get_recipe
from icurisk.models.training import train_model, training_data
from icurisk.report.development import training_page
from icurisk.report.model.odds_ratios import separation_notices
from icurisk.report.tables import number
from icurisk.report.wording import flow_sentences
from icurisk.sources.reading import Data
from icurisk.validation.development import check_validation, validate_training


def train(
    data: Data,
    *,
    out: PathLike | None = None,
    report: PathLike | bool | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """Train a calibrated model, as `.model`, and save it to `out`.

    `report` also validates the whole procedure on held-out stays. It is the report's folder, or
    True to keep the report in memory.
    """
    settled = settle("train", spec, options)
    idle = [name for name in VALIDATION if options.get(name) is not None]
    if idle and not report:
        raise UsageError(f"--{idle[0]} is for the report, and has no effect without --report DIR.")
    folder = None if isinstance(report, bool) else report
    recipe = get_recipe(settled.model or DEFAULT_MODEL)
    cohort = read_guarded(data, settled, [out, folder], spec)
    dataset = training_data(cohort, recipe, settled)
    if report:
        check_validation(recipe, dataset, settled)
    model = train_model(recipe, dataset, settled)
    # Saved first, so that a failure in the report does not cost the training.
    if out is not None:
        save_model(model, out)
    written = [] if out is None else [out]

    if report:
        results = validate_training(recipe, dataset, settled, model)
        result = reported(training_page(results), results, settled, folder)
        return replace(result, model=model, written=[*written, *result.written])
    flow = dataset.flow()
    summary = [
        f"Trained {recipe.name} on {flow['stays']:,} stays with {flow['deaths']:,} deaths. "
        f"It predicts death from a risk of {number(model.threshold, '.1%')}.",
        *flow_sentences(flow),
        "Add --report DIR to see how good it is.",
    ]
    notices = [SIMULATED_NOTICE] * cohort.simulated + flow["remarks"]
    for learner in model.blend.learners_.values():
        notices += [
            notice.text for notice in separation_notices(getattr(learner, "separated_", []))
        ]
    return Result(summary, notices, {"flow": flow}, model=model, written=written)
