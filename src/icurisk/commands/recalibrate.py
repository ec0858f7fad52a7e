"""`icurisk recalibrate`."""

from __future__ import annotations

from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from icurisk.commands.declaration import APPLYING, DATA, MODEL, MODEL_OUT, REPORT, command
lazy from icurisk.commands.call import Call, Data, Model, PathLike, Result
lazy from icurisk.files import together
lazy from icurisk.models.history import ParentFile
lazy from icurisk.models.risk_model import RiskModel
lazy from icurisk.models.storage.model_file import save_model
lazy from icurisk.report.recalibration import recalibration_page
lazy from icurisk.validation.by_hour import hours_to_read
lazy from icurisk.validation.recalibration import recalibrated


@command(
    MODEL,
    DATA,
    MODEL_OUT,
    REPORT,
    options=("update", "at", "threshold", "folds", "site", "seed", *APPLYING),
)
def recalibrate(
    call: Call,
    model: Model,
    data: Data,
    *,
    out: PathLike | None = None,
    report: PathLike | None = None,
) -> Result:
    """Fit a model's risks to local data.

    It updates the intercept, and the slope too if there are enough deaths. A model for any
    hour also gets an intercept for each of its other hours. The new model is `result.model`.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, model="gam", **columns).model
    >>> _ = icurisk.simulate(stays=400, layout="table", seed=1, out="local")
    >>> local = icurisk.recalibrate(model, "local/registry.csv", update="intercept").model
    >>> len(local.recalibrations)
    1
    """

    parent = call.load(model)
    _, cohort, reading = call.read_for(parent, data, hours_to_read(parent, call.spec.at))
    dataset = parent.dataset(cohort, reading)[0]
    identity: ParentFile = {"file": None, "sha256": None}
    if not isinstance(model, RiskModel):
        file = Path(model)
        identity = {"file": file.name, "sha256": sha256(file.read_bytes()).hexdigest()}
    updated, results = recalibrated(parent, dataset, reading, identity)
    page = recalibration_page(results)
    with together():
        if out is not None:
            save_model(updated, out)
        result = call.report(page, results, report)
    written = result.written if out is None else [out, *result.written]
    return replace(result, model=updated, written=written)
