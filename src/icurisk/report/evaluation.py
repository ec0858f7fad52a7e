"""The report of `evaluate`."""

from collections.abc import Iterator

from icurisk.report.page import Page, Table
from icurisk.report.validation.case_mix import sample_size_section, shift_section
from icurisk.report.validation.incumbent import incumbent_sections
from icurisk.report.validation.methods import methods_sections
from icurisk.report.validation.metrics import (
    MAIN_METRICS,
    alerts_section,
    every_metric_section,
    flow_section,
    metric_cells,
    performance_section,
)
from icurisk.report.validation.subgroups import subgroup_sections
from icurisk.report.validation.verdict import (
    Results,
    counted,
    few_deaths_notice,
    summary,
    tiles,
    with_limits,
)


def evaluation_page(results: Results) -> Page:
    subject, flow = results["subject"], results["flow"]
    is_model = subject["kind"] == "model"
    stays = f"On {counted(results['stays'], 'stay')}"
    if is_model and _overlaps(results["overlap"]):
        stays += ", not all of them new to it"
    origin = f", trained on {subject['training']['source']}," if subject.get("learnt") else ""
    return Page(
        title=f"Validation of {'the model ' if is_model else ''}{subject['name']}",
        subtitle=f"Risks of death in hospital{origin} against the outcomes in {flow['source']}",
        summary=summary(results, stays),
        notices=[
            *(_model_notices if is_model else _column_notices)(results),
            *few_deaths_notice(results),
        ],
        tiles=tiles(results),
        simulated=flow["simulated"],
        sections=[
            flow_section(flow),
            performance_section(results),
            alerts_section(results),
            *incumbent_sections(results["incumbent"], subject["name"]),
            *subgroup_sections(results),
            *([shift_section(results["shift"], flow["layout"])] if is_model else []),
            every_metric_section(results, *_without_overlap(results)),
            sample_size_section(results["sample_size"]),
            *methods_sections(results),
        ],
    )


def _overlaps(overlap: Results) -> bool:
    return overlap["overlaps"] or overlap["recalibration"] is not None


def _column_notices(results: Results) -> Iterator[str]:
    if certain := results["certain_risks"]:
        yield (
            f"{counted(certain, 'stay')} had a risk of exactly 0 or 1. Where log odds are needed, "
            "these were taken for rounded risks, and moved inwards by up to 0.005."
        )


def _model_notices(results: Results) -> Iterator[str]:
    yield from results["notices"]
    overlap = results["overlap"]
    uses = {"trained": overlap, "recalibrated": overlap["recalibration"]}
    for use, found in uses.items():
        if found and found["overlaps"]:
            chance = round(found["by_chance"])
            yield (
                f"{found['matched']:,} of these {found['stays']:,} stays match stays that {use} "
                f"the model{f' (chance would explain {chance:,})' if chance else ''}. This overlap "
                "makes the results optimistic: they are not an independent validation."
            )
    if new := overlap["new_stays"]:
        auroc = with_limits(new["metrics"]["auroc"])
        yield f"On the other {new['stays']:,} stays alone, the AUROC is {auroc}."
    if not overlap["detectable"] and not _overlaps(overlap):
        yield (
            "This model's inputs are too coarse to tell stays apart, so check for yourself that "
            "none of these stays was used to fit it."
        )
    yield from results["shift"]["sentences"]
    if unseen := results["new_categories"]:
        yield f"{counted(unseen, 'stay')} had a category new to the model, treated as missing."


def _without_overlap(results: Results) -> list[Table]:
    new = results.get("overlap", {}).get("new_stays")
    if new is None:
        return []
    row = {
        "Stays": new["stays"],
        "Deaths": new["deaths"],
        **metric_cells(new["metrics"], MAIN_METRICS),
    }
    return [Table("new-stays", "Only the stays that are new to the model.", [row])]
