"""`icurisk explain`."""

from __future__ import annotations

lazy import numpy as np

from icurisk.commands.declaration import APPLYING, DATA, MODEL, Argument, command, output
from icurisk.errors import InputError, UsageError, listing
lazy from icurisk.commands.call import Call, Data, Model, PathLike, Result
lazy from icurisk.files import check_page_name
lazy from icurisk.models.checks.shift import simulation_findings
lazy from icurisk.models.explanation.stay import explain_stays
lazy from icurisk.models.prediction import predict_cohort
lazy from icurisk.report.bedside.stay import explanation_page
lazy from icurisk.sources.cohort import Cohort


@command(
    MODEL,
    DATA,
    Argument("stay", "ID", "The stay. Not needed where the data holds only one.", str),
    output("FILE.html", "The page to write."),
    options=("at", "threshold", *APPLYING),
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

    It leads from the usual risk to the stay's own, in percentage points by organ system. The hour
    is the one that `predict` takes.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, model="gam", **columns).model
    >>> result = icurisk.explain(model, data, stay=1, out="stay.html")
    >>> 0 < result["risk"] < 1
    True
    """

    check_page_name(out)
    fitted, cohort, reading = call.read_to_predict(
        model, data, None if stay is None else str(stay).strip()
    )
    # Other stays show a changed unit that one stay could hide.
    cohort = cohort.around(_row_of(cohort, stay), reading.jobs)
    row = _row_of(cohort, stay)
    prediction = predict_cohort(fitted, cohort, reading.updated(every=None))
    if (judged := prediction.moments.row(row, named=True))["risk"] is None:
        stay_id = cohort.stays["stay_id"][row]
        raise InputError(f"{cohort.name}: stay {stay_id} has no risk to explain: {judged['note']}.")
    notices = list(map(str, simulation_findings(fitted, prediction.dataset)))
    (found,) = explain_stays(fitted, prediction, np.array([row]), notices)
    return call.page(explanation_page(found), found, out)


def _row_of(cohort: Cohort, stay: str | int | None) -> int:
    ids = cohort.stays["stay_id"]
    if stay is None and len(ids) == 1:
        return 0
    row = None if stay is None else ids.index_of(str(stay).strip())
    if row is None:
        problem = f"holds {len(ids):,} stays" if stay is None else f"has no stay '{stay}'"
        raise UsageError(f"{cohort.name} {problem}. Give --stay one of: {listing(ids, most=3)}.")
    return row
