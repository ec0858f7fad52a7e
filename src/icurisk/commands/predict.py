"""`icurisk predict`."""

from typing import Any

import numpy as np
import polars as pl

from icurisk.commands.inputs import SpecSource, as_model, read_guarded, settle
from icurisk.commands.result import Result, tabled
from icurisk.files import PathLike, check_table_name
from icurisk.models.explanation.unusual import unusual_notes
from icurisk.models.risk_model import RiskModel
from icurisk.report.tables import number
from icurisk.report.wording import flow_sentences
from icurisk.sources.reading import Data
from icurisk.validation.shift import charting_differences
from icurisk.validation.subject import simulation_notices


def predict(
    model: RiskModel | PathLike,
    data: Data,
    *,
    out: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """A row for every stay, as `.table`: `stay_id`, `risk`, `prediction` and `note`.

    A stay that cannot be scored has no risk, and the reason in its note.
    """
    check_table_name(out)
    fitted = as_model(model)
    settled = fitted.reading_spec(settle("predict", spec, options), data)
    cohort = read_guarded(data, settled, [out], spec, model)
    dataset, new_categories = fitted.dataset(cohort, settled)
    rows, threshold = dataset.rows, settled.threshold or fitted.threshold

    risks = np.full(cohort.stays.height, np.nan)
    risks[rows] = fitted.risk(dataset.features.values)
    unusual = unusual_notes(fitted, dataset)
    notes = dataset.reasons.to_list()
    for row in {*new_categories, *unusual}:
        notes[rows[row]] = "; ".join([*new_categories.get(row, []), *unusual.get(row, [])])
    risk = pl.Series(risks, nan_to_null=True)
    table = cohort.stays.select(
        "stay_id",
        risk=risk,
        prediction=(risk >= threshold).cast(pl.Int8),
        note=pl.Series(notes, dtype=pl.String),
    )

    flow = dataset.flow()
    summary = [
        f"Gave a risk to {len(rows):,} of {table.height:,} stays. Their mean risk is "
        f"{number(risk.mean(), '.1%')}, and {table['prediction'].sum():,} reach the threshold of "
        f"{number(threshold, '.1%')}.",
        *flow_sentences(flow),
    ]
    notices = [
        *simulation_notices(fitted, dataset),
        *flow["remarks"],
        *charting_differences(fitted, dataset),
    ]
    return tabled(table, summary, notices, flow, out)
