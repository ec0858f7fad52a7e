"""The report of `train --report`."""

from collections.abc import Mapping
from typing import Any

from icurisk.report.model import variables
from icurisk.report.model.sections import detail_sections
from icurisk.report.page import Cell, Page, Table
from icurisk.report.validation.case_mix import case_mix_section, sample_size_section
from icurisk.report.validation.incumbent import incumbent_sections
from icurisk.report.validation.methods import methods_sections
from icurisk.report.validation.metrics import (
    METRICS,
    alerts_section,
    every_metric_section,
    flow_section,
    performance_section,
)
from icurisk.report.validation.subgroups import subgroup_sections
from icurisk.report.validation.verdict import (
    Results,
    few_deaths_notice,
    held_out_stays,
    summary,
    tiles,
)


def training_page(results: Results) -> Page:
    subject, flow = results["subject"], results["flow"]
    return Page(
        title=f"Training of the model {subject['name']}",
        subtitle=f"Risks of death in hospital, learnt from {flow['source']}",
        summary=summary(results, held_out_stays(results["scheme"], results["stays"])),
        notices=few_deaths_notice(results),
        tiles=tiles(results),
        simulated=flow["simulated"],
        sections=[
            flow_section(flow),
            performance_section(results),
            alerts_section(results),
            *incumbent_sections(results["incumbent"], subject["name"]),
            *subgroup_sections(results),
            variables.section(results["variables"]),
            *detail_sections(results["details"]),
            case_mix_section(results["case_mix"], flow["layout"]),
            every_metric_section(results, *_optimism(results["optimism"])),
            sample_size_section(results["sample_size"]),
            *methods_sections(results),
        ],
    )


def _optimism(found: Mapping[str, Any] | None) -> list[Table]:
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
    ]
    caption = f"Optimism from {found['samples']:,} bootstrap samples, beside cross-validation."
    return [Table("optimism", caption, rows)]
