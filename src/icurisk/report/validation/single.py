"""The page on one model or column of risks, which `train --report` and `evaluate` share."""

from collections.abc import Sequence

from icurisk.report.page import Page, Section, Table
from icurisk.report.validation.case_mix import sample_size_section
from icurisk.report.validation.incumbent import incumbent_sections, incumbent_verdict
from icurisk.report.validation.methods import methods_sections
from icurisk.report.validation.metrics import (
    alerts_section,
    every_metric_section,
    flow_section,
    performance_section,
)
from icurisk.report.validation.opening import site_sentences
from icurisk.report.validation.subgroups import subgroup_sections
from icurisk.report.validation.table_one import table_one_sections
from icurisk.report.validation.verdict import few_deaths_notice, summary, tiles
from icurisk.validation.results import ValidationResults


def validation_page(
    results: ValidationResults,
    title: str,
    subtitle: str,
    stays: str,
    notices: Sequence[str] = (),
    sections: Sequence[Section] = (),
    tables: Sequence[Table] = (),
    first: Sequence[str] = (),
    seen: bool = False,
) -> Page:
    """`stays` opens the summary. `sections` follow the subgroups, and `tables` the metrics.

    The sentences of `first` come before any figure.
    """
    ranking, *others = summary(results, stays, seen)
    compared = " ".join(incumbent_verdict(results["incumbent"], results["subject"]["name"]))
    sites = site_sentences(results["site_summary"])
    return Page(
        title=title,
        subtitle=subtitle,
        summary=[*first, ranking, *filter(None, [compared]), *others, *sites],
        notices=[*notices, *results["flow"]["remarks"], *few_deaths_notice(results)],
        tiles=tiles(results),
        simulated=results["flow"]["simulated"],
        sections=[
            flow_section(results["flow"]),
            performance_section(results),
            alerts_section(results),
            *incumbent_sections(results["incumbent"], results["subject"]["name"]),
            *subgroup_sections(results),
            *sections,
            *table_one_sections(results["table_one"]),
            every_metric_section(results, *tables),
            sample_size_section(results["sample_size"]),
            *methods_sections(results),
        ],
    )
