"""The report of `evaluate`."""

from collections.abc import Iterator
from dataclasses import replace

from icurisk.errors import counted
from icurisk.report.page import Page, Table
from icurisk.report.validation.case_mix import shift_section
from icurisk.report.validation.metrics import metric_cells
from icurisk.report.validation.opening import outcome_sentences
from icurisk.report.validation.over_time import hour_sections, period_sections
from icurisk.report.validation.score_bands import bands_section, score_sentences
from icurisk.report.validation.single import validation_page
from icurisk.report.validation.verdict import summary, with_limits
from icurisk.validation.evaluation import (
    ColumnEvaluation,
    ModelEvaluation,
    NewStays,
    OverlapResults,
)
from icurisk.validation.score_column import ScoreEvaluation


def evaluation_page(results: ColumnEvaluation | ModelEvaluation) -> Page:
    subject, flow = results["subject"], results["flow"]
    stays, origin = f"On {counted(results['stays'], 'stay')}", ""
    if subject["kind"] == "model" and subject["learnt"]:
        origin = f", trained on {subject['training']['source']},"
        if subject["hours"] is not None:
            origin = f" at hour {subject['hours']:g}{origin}"
    subtitle = f"Risks{origin} against the outcomes in {flow['source']}: {flow['outcome']}"
    if "overlap" not in results:
        title = f"Validation of {subject['name']}"
        return validation_page(
            results,
            title,
            subtitle,
            stays,
            [*_column_notices(results)],
            period_sections(results["by_period"]),
        )
    return validation_page(
        results,
        title=f"Validation of the model {subject['name']}",
        subtitle=subtitle,
        stays=stays + ", not all of them new to it" * _overlaps(results["overlap"]),
        notices=[*_model_notices(results)],
        seen=results["overlap"]["overlaps"],
        first=outcome_sentences(
            results["model_outcome"],
            flow["outcome"],
            "If these differ, observed and expected deaths cannot be compared.",
        ),
        sections=[
            *hour_sections(results["by_hour"]),
            *period_sections(results["by_period"]),
            shift_section(results["shift"], flow),
        ],
        tables=_without_overlap(results["overlap"]["new_stays"]),
    )


def score_page(results: ScoreEvaluation) -> Page:
    name, flow = results["subject"]["name"], results["flow"]
    subtitle = f"A score against the outcomes in {flow['source']}: {flow['outcome']}"
    stays = f"On {counted(results['stays'], 'stay')}"
    page = validation_page(results, f"Validation of {name}", subtitle, stays)
    # An equation that was fitted here expects these deaths anyway, so that is no finding.
    _, calibration, _ = summary(results, stays)
    opening = [
        sentence
        for each in page.summary
        for sentence in (score_sentences(name, results["score"]) if each == calibration else [each])
    ]
    first, *others = page.sections
    sections = [first, bands_section(name, results["score"]), *others]
    return replace(page, summary=opening, sections=sections)


def _overlaps(overlap: OverlapResults) -> bool:
    return overlap["overlaps"] or overlap["recalibration"] is not None


def _column_notices(results: ColumnEvaluation) -> Iterator[str]:
    if certain := results["certain_risks"]:
        yield (
            f"{counted(certain, 'stay')} had a risk of exactly 0 or 1. Where log odds are needed, "
            "these were treated as rounded, and moved inwards by up to 0.005."
        )


def _model_notices(results: ModelEvaluation) -> Iterator[str]:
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


def _without_overlap(new: NewStays | None) -> list[Table]:
    if new is None:
        return []
    row = {"Stays": new["stays"], "Deaths": new["deaths"], **metric_cells(new["metrics"])}
    return [Table("new-stays", "Only the stays that are new to the model.", [row])]
