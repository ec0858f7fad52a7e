"""The page of `recalibrate`."""

from icurisk.errors import listing
from icurisk.report.model.full_model import full_model_sections
from icurisk.report.page import Block, Bullets, Cell, Flow, Page, Section, Table, Tile
from icurisk.report.performance_plots import calibration_figure
from icurisk.report.tables import limits, number
from icurisk.report.validation.opening import outcome_sentences, site_sentences
from icurisk.report.validation.verdict import with_limits
from icurisk.report.wording import flow_sentences
from icurisk.validation.recalibration import (
    MIN_EVENTS_FOR_INTERCEPT,
    MIN_EVENTS_FOR_SLOPE,
    RecalibrationResults,
)
from icurisk.validation.statistics.estimates import point
from icurisk.validation.statistics.metrics import Metric

_FAIR_AUROC = 0.7
_MEASURES: dict[Metric, tuple[str, str]] = {
    "observed_expected": ("Observed / expected deaths", ".2f"),
    "calibration_intercept": ("Calibration intercept", ".2f"),
    "calibration_slope": ("Calibration slope", ".2f"),
    "brier": ("Brier score", ".4f"),
    "log_loss": ("Log loss", ".4f"),
}


def recalibration_page(results: RecalibrationResults) -> Page:
    flow, update, threshold = results["flow"], results["update"], results["threshold"]
    before, after = results["before"], results["after"]
    rows = [
        {
            "Measure": label,
            "Before": Cell(before["metrics"][name], form),
            "After": Cell(after["metrics"][name], form),
            "Change": Cell(results["change"].get(name), form),
        }
        for name, (label, form) in _MEASURES.items()
    ]
    caption = (
        f"With 95 % intervals. 'After' is cross-validated in {results['folds']} folds: no patient "
        "takes part in their own update. A lower Brier score and log loss are better."
    )
    gain: list[Block] = [
        calibration_figure({"Before": before, "After (cross-validated)": after}),
        Table("gain", caption, rows),
    ]
    updated = update["kind"] if update["kind"] == "intercept and slope" else "intercept"
    return Page(
        title="Recalibration",
        subtitle=f"The model '{results['model']}', on {flow['source']}: {flow['outcome']}",
        summary=[
            f"Updated the {updated} on {flow['stays']:,} stays "
            f"with {flow['deaths']:,} deaths: new log odds = {number(update['intercept'])} + "
            f"{number(update['slope'])} × old.",
            *_shift_sentence(results),
            *outcome_sentences(
                results["model_outcome"], flow["outcome"], "The new model predicts the latter."
            ),
            _gain_sentence(results),
            *_ranking_sentence(results),
            *site_sentences(results["site_summary"]),
            *(f"{site} was left out: {why}." for site, why in results["unfit_sites"].items()),
            f"The threshold moves from {number(threshold['before'], '.1%')} to "
            f"{number(threshold['after'], '.1%')}"
            + (", as given." if threshold["given"] else ", and so alerts the same stays."),
            *flow_sentences(flow),
        ],
        sections=[
            Section("Before and after", gain),
            *_other_hours(results),
            Section("Local stays", [Flow(flow)]),
            Section("The new model", [Bullets(_lineage(results))]),
            *full_model_sections(results["full_model"]),
        ],
        notices=[*_cautions(results), *results["notices"]],
        tiles=[
            Tile("Intercept", number(update["intercept"], ".2f")),
            Tile("Slope", number(update["slope"], ".2f")),
            Tile("AUROC", number(before["metrics"]["auroc"]["estimate"]), "unchanged"),
        ],
        simulated=results["simulated"],
    )


def _other_hours(results: RecalibrationResults) -> list[Section]:
    rows = [
        {
            "Hour": Cell(each["hour"], "g"),
            "Stays": each["stays"],
            "Deaths": each["deaths"],
            "Expected after the main update": Cell(each["expected_deaths"], ",.1f"),
            "Also added to the log odds": Cell(each["shift"], "+.2f"),
        }
        for each in results["by_hour"]
    ]
    caption = (
        f"The main update is fitted at hour {number(results['hour'], 'g')}. Each other hour with "
        f"{MIN_EVENTS_FOR_INTERCEPT} deaths among the stays in the unit gets its own intercept."
    )
    return [Section("Other hours", [Table("other-hours", caption, rows)])] if rows else []


def _shift_sentence(results: RecalibrationResults) -> list[str]:
    if not results["by_hour"]:
        return []
    hours = listing((f"{each['hour']:g}" for each in results["by_hour"]), most=8)
    return [
        f"That holds at hour {results['hour']:g}. The intercept was fitted again at other hours "
        f"({hours}), and each hour's threshold moves with its risks."
    ]


def _gain_sentence(results: RecalibrationResults) -> str:
    def moved(name: Metric, form: str) -> str:
        values = (
            each["metrics"][name]["estimate"] for each in (results["before"], results["after"])
        )
        return " to ".join(number(value, form) for value in values)

    return (
        f"In cross-validation, observed over expected deaths went from "
        f"{moved('observed_expected', '.2f')}, and the Brier score from {moved('brier', '.4f')} "
        f"(95 % interval of the change: {limits(results['change']['brier'], '.4f')})."
    )


def _ranking_sentence(results: RecalibrationResults) -> list[str]:
    auroc = results["before"]["metrics"]["auroc"]
    if point(auroc) >= _FAIR_AUROC:
        return []
    return [
        f"It ranks these stays poorly, and no update changes that (AUROC {with_limits(auroc)})."
    ]


def _cautions(results: RecalibrationResults) -> list[str]:
    update, flow = results["update"], results["flow"]
    counts = f"{flow['deaths']:,} deaths and {flow['stays'] - flow['deaths']:,} survivors"
    cautions = []
    if update["kind"] == "shrunk intercept":
        cautions.append(
            f"{counts} are too few for a full update, so only the intercept was updated, and it "
            f"was shrunk towards zero. The full intercept needs {MIN_EVENTS_FOR_INTERCEPT} of "
            f"each, and the slope {MIN_EVENTS_FOR_SLOPE}."
        )
    elif update["kind"] != update["allowed"]:
        cautions.append("No slope was fitted: the risks are constant, or separate the outcomes.")
    elif update["kind"] == "intercept" and update["slope_wanted"]:
        cautions.append(
            f"{counts} are too few for a slope, which needs {MIN_EVENTS_FOR_SLOPE} of each, so "
            "only the intercept was updated."
        )
    if point(results["change"]["log_loss"]) >= 0:
        cautions.append("Cross-validation shows no gain: the parent model is as good here.")
    if results["overlap_undetectable"]:
        cautions.append(
            "Too many stays look alike to this model for icurisk to tell whether some of these "
            "were used to fit it. Make sure that they are new to it."
        )
    return cautions


def _lineage(results: RecalibrationResults) -> list[str]:
    parent = results["parent"]
    origin = f"{parent['file']} (SHA-256 {parent['sha256']})" if parent["file"] else "in memory"
    return [
        f"Its parent is the model {origin}.",
        "It ranks stays as its parent does, so the AUROC and AUPRC are unchanged.",
        "Validate it on other stays. If it is given these, evaluate reports the overlap.",
    ]
