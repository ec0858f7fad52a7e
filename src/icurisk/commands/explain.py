"""`icurisk explain`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from icurisk.commands.declaration import APPLYING, DATA, MODEL, Argument, command, output
from icurisk.errors import InputError, UsageError, listing

if TYPE_CHECKING:
    from icurisk.commands.call import Call, Data, Model, PathLike, Result
    from icurisk.sources.cohort import Cohort


@command(
    MODEL,
    DATA,
    Argument("stay", "ID", "The stay. Not needed where the data holds only one.", str),
    output("FILE.html", "The page to write."),
    options=APPLYING,
)
def explain(
    call: Call,
    model: Model,
    data: Data,
    *,
    stay: str | int | None = None,
    out: PathLike | None = None,
) -> Result:
    """Write a page on why one stay has its risk.

    It shows the variables that raise the risk, and those that lower it.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, model="gam", **columns).model
    >>> result = icurisk.explain(model, data, stay=1, out="stay.html")
    >>> 0 < result["risk"] < 1
    True
    """
    import numpy as np

    from icurisk.commands.result import SIMULATED_NOTICE, Result
    from icurisk.files import write_text
    from icurisk.models.data_check import check_data
    from icurisk.models.explanation.stay import explain_stay
    from icurisk.models.explanation.unusual import unusual_notes
    from icurisk.models.shift import simulation_findings
    from icurisk.report.explanation import explanation_page
    from icurisk.report.html import render

    if out is not None and Path(out).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out}: the output's name must end in .html.")
    fitted, cohort, reading = call.read_for(model, data)
    # The other stays show a changed unit that one stay could hide.
    check_data(fitted, fitted.dataset(cohort, reading)[0], reading)
    alone = cohort.take(np.array([_row_of(cohort, stay)]))
    dataset, new_categories = fitted.dataset(alone, reading)
    if (reason := dataset.reasons.item()) is not None:
        stay_id = alone.stays["stay_id"].item()
        raise InputError(f"{cohort.name}: stay {stay_id} has no risk to explain: {reason}.")

    notes = [*new_categories.get(0, []), *unusual_notes(fitted, dataset).get(0, [])]
    notices = [f"Trust this risk less: {note}." for note in notes]
    notices += map(str, simulation_findings(fitted, dataset))
    found = explain_stay(fitted, dataset, notices)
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
