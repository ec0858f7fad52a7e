"""`icurisk compare`."""

from typing import Any

from icurisk.commands.inputs import SpecSource, read_guarded, settle
from icurisk.commands.result import Result, reported
from icurisk.errors import UsageError
from icurisk.files import PathLike
from icurisk.models.recipes import get_recipe
from icurisk.report.comparison import comparison_page
from icurisk.sources.reading import Data
from icurisk.validation.comparison import compare_recipes

MODELS_FOR_TABLES = ("logistic", "gam", "gam-cutoffs", "boosting")
MODELS_FOR_EVENTS = ("saps2-custom", "gam", "logistic", "boosting")


def compare(
    data: Data, *, out: PathLike | None = None, spec: SpecSource = None, **options: Any
) -> Result:
    """Validate several `models` on the same stays and splits, with their paired differences."""
    settled = settle("compare", spec, options)
    named = [get_recipe(name) for name in dict.fromkeys(settled.models)]
    if len(named) == 1:
        raise UsageError(
            "compare needs two or more --models. To validate one, use train with --report DIR."
        )
    cohort = read_guarded(data, settled, [out], spec)
    usual = MODELS_FOR_TABLES if cohort.layout == "table" else MODELS_FOR_EVENTS
    results = compare_recipes(named or [get_recipe(name) for name in usual], cohort, settled)
    return reported(comparison_page(results), results, settled, out)
