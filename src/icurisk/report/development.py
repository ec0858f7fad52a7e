"""The report of `train --report`."""

from icurisk.report.model import variables
from icurisk.report.model.full_model import full_model_sections
from icurisk.report.model.sections import detail_sections
from icurisk.report.page import Cell, Page, Table
from icurisk.report.validation.metrics import METRICS, shown_metrics
from icurisk.report.validation.over_time import hour_sections
from icurisk.report.validation.single import validation_page
from icurisk.report.validation.verdict import held_out_stays
from icurisk.validation.development import TrainingResults
from icurisk.validation.optimism import Optimism
from icurisk.validation.statistics.metrics import Metric


def training_page(results: TrainingResults) -> Page:
    return validation_page(
        results,
        title=f"Training of the model {results['subject']['name']}",
        subtitle=f"Risks of {results['flow']['outcome']}, learnt from {results['flow']['source']}",
        stays=held_out_stays(results["scheme"], results["stays"]),
        sections=[
            *hour_sections(results["by_hour"]),
            variables.section(results["variables"]),
            *detail_sections(results["details"]),
            *full_model_sections(results["full_model"]),
        ],
        tables=_optimism(results["optimism"], shown_metrics(results)),
    )


def _optimism(found: Optimism | None, shown: tuple[Metric, ...]) -> list[Table]:
    if found is None:
        return []
    rows = [
        {
            "Metric": label,
            "Apparent": Cell(found["apparent"][name]["estimate"], form),
            "Optimism": Cell(found["optimism"][name], f"+{form}"),
            "Corrected": Cell(found["corrected"][name]["estimate"], form),
            "Cross-validated": Cell(found["cross_validated"][name]["estimate"], form),
        }
        for name, (label, form, _meaning) in METRICS.items()
        if name in shown
    ]
    caption = f"Optimism from {found['samples']:,} bootstrap samples, beside cross-validation."
    return [Table("optimism", caption, rows)]
