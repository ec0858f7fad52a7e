"""`icurisk predict`."""

from __future__ import annotations

from icurisk.commands.declaration import APPLYING, DATA, MODEL, TABLE_OUT, command
lazy from icurisk.commands.call import Call, Data, Model, PathLike, Result
lazy from icurisk.commands.result import table_result
lazy from icurisk.files import check_table_name
lazy from icurisk.models.prediction import predict_cohort
lazy from icurisk.report.tables import number


@command(MODEL, DATA, TABLE_OUT, options=("at", "every", "threshold", *APPLYING))
def predict(call: Call, model: Model, data: Data, *, out: PathLike | None = None) -> Result:
    """Give each stay its risk.

    A stay that is going on gets its risk as of its latest data, and one that has ended at the
    model's own hour, which is 48 by default. The column `hour` says which.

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

    check_table_name(out)
    fitted, cohort, reading = call.read_to_predict(model, data)
    prediction = predict_cohort(fitted, cohort, reading)
    table, flow = prediction.table, prediction.dataset.flow()
    thresholds = prediction.moments.drop_nulls("risk")["threshold"].unique()
    limit = f"of {number(thresholds[0], '.1%')}" if len(thresholds) == 1 else "for their hour"
    given = f"{table['risk'].count():,} risks" if reading.every else "a risk"
    summary = f"Gave {given} to {flow['stays']:,} of {cohort.stays.height:,} stays."
    if flow["stays"]:
        summary += (
            f" Their mean risk is {number(table.select('risk').mean().item(), '.1%')}, and "
            f"{table['prediction'].sum():,} reach the threshold {limit}."
        )
    return table_result(table, summary, list(map(str, prediction.findings)), flow, out)
