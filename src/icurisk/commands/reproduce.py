"""`icurisk reproduce`."""

from typing import Any

from icurisk.commands.inputs import SpecSource, read_guarded, settle
from icurisk.commands.result import Result, reported
from icurisk.errors import UsageError, suggestion
from icurisk.files import PathLike
from icurisk.report.studies.papoila import papoila_page
from icurisk.report.studies.steinmeyer import steinmeyer_page
from icurisk.sources.reading import Data
from icurisk.studies.papoila import reproduce_papoila
from icurisk.studies.steinmeyer import read_sets, reproduce_steinmeyer

# Each paper, with the options that only the other one uses.
_IDLE_OPTIONS = {
    "steinmeyer": ("predictors", "categorical", "confirm", "score"),
    "papoila": ("test_set",),
}


def reproduce(
    paper: str,
    data: Data,
    *,
    out: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """Run the protocol of `"steinmeyer"` or `"papoila"`, and set its figures beside ours."""
    if paper not in _IDLE_OPTIONS:
        raise UsageError(f"There is no paper '{paper}'. {suggestion(paper, _IDLE_OPTIONS)}")
    for name in _IDLE_OPTIONS[paper]:
        if options.get(name) is not None:
            raise UsageError(f"The option '{name}' has no effect on reproduce {paper}.")
    settled = settle("reproduce", spec, options)
    if paper == "papoila":
        results = reproduce_papoila(read_guarded(data, settled, [out], spec), settled)
        return reported(papoila_page(results), results, settled, out)
    sets = read_sets(data, settled, settled.test_set)
    for cohort in sets.values():
        read_guarded(cohort, settled, [out], spec)
    results = reproduce_steinmeyer(sets, settled)
    return reported(steinmeyer_page(results), results, settled, out)
