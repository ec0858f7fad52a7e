"""`icurisk explain`."""

from pathlib import Path
from typing import Any

import numpy as np

from icurisk.commands.inputs import SpecSource, as_model, read_guarded, settle
from icurisk.commands.result import SIMULATED_NOTICE, Result
from icurisk.errors import InputError, UsageError, listing
from icurisk.files import PathLike, write_text
from icurisk.models.explanation.stay import explain_stay
from icurisk.models.explanation.unusual import unusual_notes
from icurisk.models.risk_model import RiskModel
from icurisk.report.explanation import explanation_page
from icurisk.report.html import render
from icurisk.sources.cohort import Cohort
from icurisk.sources.reading import Data
from icurisk.validation.subject import simulation_notices


def explain(
    model: RiskModel | PathLike,
    data: Data,
    *,
    stay: str | int | None = None,
    out: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """One stay's risk, and the variables that raise and lower it, as one HTML page.

    `stay` may be left out where the data holds a single stay.
    """
    if out is not None and Path(out).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out}: the output's name must end in .html.")
    fitted = as_model(model)
    settled = fitted.reading_spec(settle("explain", spec, options), data)
    cohort = read_guarded(data, settled, [out], spec, model)
    alone = cohort.take(np.array([_row_of(cohort, stay)]))
    dataset, new_categories = fitted.dataset(alone, settled)
    if (reason := dataset.reasons.item()) is not None:
        stay_id = alone.stays["stay_id"].item()
        raise InputError(f"{cohort.name}: stay {stay_id} has no risk to explain: {reason}.")

    notes = [*new_categories.get(0, []), *unusual_notes(fitted, dataset).get(0, [])]
    notices = [f"Trust this risk less: {note}." for note in notes]
    notices += simulation_notices(fitted, dataset)
    found = explain_stay(fitted, dataset)
    found |= {"model": fitted.name, "notices": notices, "simulated": cohort.simulated}
    page = explanation_page(found)
    if out is not None:
        write_text(render(page)[0], out)
    every = [SIMULATED_NOTICE] * cohort.simulated + notices
    return Result(page.summary, every, found, page=page, written=[] if out is None else [out])


def _row_of(cohort: Cohort, stay: str | int | None) -> int:
    ids = cohort.stays["stay_id"]
    if stay is None and len(ids) == 1:
        return 0
    row = None if stay is None else ids.index_of(str(stay).strip())
    if row is None:
        problem = f"holds {len(ids):,} stays" if stay is None else f"has no stay '{stay}'"
        raise UsageError(f"{cohort.name} {problem}. Give --stay one of: {listing(ids, most=3)}.")
    return row
