"""`icurisk predict`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from icurisk.commands.declaration import APPLYING, DATA, MODEL, TABLE_OUT, command

if TYPE_CHECKING:
    from icurisk.commands.call import Call, Data, Model, PathLike, Result


@command(MODEL, DATA, TABLE_OUT, options=("threshold", *APPLYING))
def predict(call: Call, model: Model, data: Data, *, out: PathLike | None = None) -> Result:
    """Give each stay its risk.

    The result's table has a row for every stay. A stay that cannot be scored has no risk, and the
    reason in its note. `RiskModel.predict` gives the table alone, and pandas for pandas.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, model="gam", **columns).model
    >>> icurisk.predict(model, data).table.columns
    ['stay_id', 'risk', 'prediction', 'note']
    """
    from icurisk.commands.result import table_result
    from icurisk.files import check_table_name
    from icurisk.models.prediction import predict_cohort
    from icurisk.report.tables import number

    check_table_name(out)
    fitted, cohort, reading = call.read_for(model, data)
    table, dataset, threshold, findings = predict_cohort(fitted, cohort, reading)
    flow, mean = dataset.flow(), table.select("risk").mean().item()
    summary = (
        f"Gave a risk to {flow['stays']:,} of {table.height:,} stays. Their mean risk is "
        f"{number(mean, '.1%')}, and {table['prediction'].sum():,} reach the "
        f"threshold of {number(threshold, '.1%')}."
    )
    notices = list(map(str, findings))
    return table_result(table, summary, notices, flow, out)
