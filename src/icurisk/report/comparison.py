"""The report of `compare`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import listing
from icurisk.report.axes import forest_panel
from icurisk.report.page import WIDE, Block, Cell, Figure, Page, Section, Table, Text
from icurisk.report.performance_plots import (
    calibration_figure,
    decision_figure,
    precision_recall_figure,
    roc_figure,
)
from icurisk.report.tables import TOO_SMALL, p_cell
from icurisk.report.validation import methods
from icurisk.report.validation.case_mix import sample_size_section
from icurisk.report.validation.incumbent import (
    difference_cells,
    incumbent_sections,
    incumbent_verdict,
)
from icurisk.report.validation.metrics import (
    METRICS,
    flow_section,
    index_cells,
    metric_cells,
    metrics_table,
    shown_metrics,
    thresholds_table,
)
from icurisk.report.validation.opening import site_sentences
from icurisk.report.validation.subgroups import (
    ALERT_RATES,
    TOO_SMALL_RULE,
    AlertRate,
    counts,
    page_order,
)
from icurisk.report.validation.table_one import table_one_sections
from icurisk.report.validation.verdict import (
    calibration_faults,
    few_deaths_notice,
    held_out_stays,
    with_limits,
)
from icurisk.validation.comparison import ComparedModel, ComparisonResults, Pair
from icurisk.validation.results import ModelResults, StudyResults, ValidationResults
from icurisk.validation.statistics.assessment import Assessment
from icurisk.validation.statistics.estimates import point

Models = Mapping[str, ComparedModel]

_SIGNIFICANT = 0.05
# Pooling the folds alone can open a gap this small between two models that rank stays alike.
_LEAST_LEAD = 0.005


def comparison_page(results: ComparisonResults) -> Page:
    models, flow = results["models"], results["flow"]
    # The best model's results, in the shape of a report on it alone.
    study: StudyResults = results
    leader: ModelResults = models[results["best"]]
    best: ValidationResults = {
        **study,
        **leader,
        "threshold": None,
        "table_one": results["table_one"],
    }
    shared = f"All models were fitted and tested on the {flow['stays']:,} stays eligible for all."
    return Page(
        title=f"Comparison of {len(models)} models",
        subtitle=f"Risks of {flow['outcome']}, learnt from {flow['source']}",
        summary=[
            _leader(results),
            _runners_up(results),
            *incumbent_verdict(results["incumbent"], results["best"]),
            _calibration(models),
            *site_sentences(leader["site_summary"]),
        ],
        notices=[*flow["remarks"], *_eligibility_notices(results), *few_deaths_notice(best)],
        simulated=flow["simulated"],
        sections=[
            flow_section(flow, shared),
            results_section("Results", "Model", models),
            calibration_section(models),
            differences_section(results["differences"]),
            _alerts_section(models, best),
            *incumbent_sections(results["incumbent"], results["best"]),
            *_subgroup_sections(models),
            *table_one_sections(results["table_one"]),
            sample_size_section(results["sample_size"]),
            _methods(results),
            methods.tripod_section(best),
        ],
    )


def calibration_section(models: Models) -> Section:
    rows = [
        {
            "Model": name,
            "Hosmer-Lemeshow χ²": Cell(model["hosmer_lemeshow"]["statistic"], ",.1f"),
            "Degrees of freedom": model["hosmer_lemeshow"]["df"],
            "p": p_cell(model["hosmer_lemeshow"]["p"]),
            **metric_cells(model["metrics"], ("calibration_intercept",)),
            **index_cells(model),
        }
        for name, model in models.items()
    ]
    caption = "A small p shows miscalibration, which in a large sample may be too slight to matter."
    return Section("Calibration", [calibration_figure(models), Table("calibration", caption, rows)])


def differences_section(pairs: list[Pair]) -> Section:
    leader = pairs[0]["model"]
    against = [pair for pair in pairs if pair["model"] == leader]

    def draw(canvas: Canvas) -> None:
        left, right = canvas.add_subplot(1, 2, 1), canvas.add_subplot(1, 2, 2)
        forest_panel(left, [pair["auroc"] for pair in against], 0)
        forest_panel(right, [pair["brier"] for pair in against], 0)
        left.set_yticks(range(len(against)), [f"against {pair['other']}" for pair in against])
        left.set_xlabel(f"AUROC difference (right: {leader} is better)")
        right.set_xlabel(f"Brier difference (left: {leader} is better)")

    rows = [
        {
            "Model": pair["model"],
            "Minus": pair["other"],
            **difference_cells(pair["auroc"], pair["brier"], "p_adjusted"),
        }
        for pair in pairs
    ]
    size = (WIDE[0], 1 + 0.3 * len(against))
    caption = "Every pair. The p-values are adjusted by Holm's method; intervals are not."
    blocks: list[Block] = [
        Figure("differences", f"{leader} minus each other model, with 95 % intervals.", draw, size),
        Table("differences", caption, rows, shown=15),
    ]
    return Section("Paired differences", blocks)


def _leader(results: ComparisonResults) -> str:
    best = results["models"][results["best"]]
    return (
        f"{held_out_stays(results['scheme'], best['stays'])}, {results['best']} had the best "
        f"discrimination (AUROC {with_limits(best['metrics']['auroc'])})."
    )


def _runners_up(results: ComparisonResults) -> str:
    pairs = [pair for pair in results["differences"] if pair["model"] == results["best"]]
    behind = [
        pair["other"]
        for pair in pairs
        if pair["auroc"]["p_adjusted"] < _SIGNIFICANT and point(pair["auroc"]) >= _LEAST_LEAD
    ]
    level = [pair["other"] for pair in pairs if pair["other"] not in behind]
    parts = [
        f"{verdict} {_joined(names)}"
        for verdict, names in (
            ("is clearly ahead of", behind),
            ("is not clearly better than", level),
        )
        if names
    ]
    return f"On the same stays it {', but '.join(parts)}."


def _calibration(models: Models) -> str:
    by_fault: dict[str, list[str]] = {}
    for name, model in models.items():
        by_fault.setdefault(" and ".join(calibration_faults(model)), []).append(name)
    calibrated = by_fault.pop("", [])
    if not by_fault:
        return "No model's risks are clearly too high, too low or too extreme."
    faults = "; ".join(f"{fault} for {_joined(names)}" for fault, names in by_fault.items())
    return f"Risks are {faults}" + ("; the rest show no clear fault." if calibrated else ".")


def _joined(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _eligibility_notices(results: ComparisonResults) -> list[str]:
    stays, models = results["flow"]["stays"], results["models"]
    wider = [
        f"{name} {m['stays_suited']:,}" for name, m in models.items() if m["stays_suited"] > stays
    ]
    subjects = [model["subject"] for model in models.values()]
    windows = {each["hours"] or 0 for each in subjects if each["kind"] == "model"}
    notices = []
    if wider:
        notices.append(
            f"Only the {stays:,} stays eligible for every model were used. Alone, these would "
            f"have had more: {listing(wider)}."
        )
    if len(windows) > 1:
        notices.append(
            f"The models see from {min(windows):g} to {max(windows):g} hours of each stay, so they "
            "differ in what they know as well as in how they learn."
        )
    return notices


def results_section(title: str, heading: str, models: Mapping[str, Assessment]) -> Section:
    caption = "Held-out performance on the same splits, with 95 % intervals."
    table = metrics_table("metrics", caption, heading, models)
    return Section(title, [table, roc_figure(models), precision_recall_figure(models)])


def _alerts_section(models: Models, best: ValidationResults) -> Section:
    names = shown_metrics(best)[tuple(METRICS).index("sensitivity") :]
    caption = "Yes/no predictions at each model's threshold, which no test stay helped to choose."
    return Section(
        "Thresholds and net benefit",
        [
            replace(decision_figure(models), size=WIDE),
            metrics_table("threshold-metrics", caption, "Model", models, names),
            thresholds_table(best),
        ],
    )


def _subgroup_sections(models: Models) -> list[Section]:
    by_model = {name: model["subgroups"] for name, model in models.items()}

    def table(
        name: str, metric: Literal["auroc", "observed_expected", AlertRate], label: str
    ) -> list[Block]:
        rows = [
            counts(groups[at])
            | {model: Cell(own[at][metric] or TOO_SMALL, ".2f") for model, own in by_model.items()}
            for at in order
        ]
        caption = f"{label} by group, with 95 % intervals."
        return [Text(f"{label}:"), Table(name, caption, rows, shown=shown)]

    groups = next(iter(by_model.values()))
    order, shown = page_order(groups)
    tables = [
        table("subgroups-auroc", "auroc", "AUROC"),
        table("subgroups-observed-expected", "observed_expected", "Observed / expected"),
        *(table(f"subgroups-{name}", name, label) for name, label in ALERT_RATES.items()),
    ]
    blocks = [Text(TOO_SMALL_RULE), *(block for each in tables for block in each)]
    return [Section("Subgroups", blocks)] if groups else []


def _methods(results: ComparisonResults) -> Section:
    models = results["models"]
    paired = (
        "All models shared the same splits. Differences were paired (DeLong's test for the AUROC), "
        "and their p-values adjusted by Holm's method."
    )
    paragraphs = [
        methods.data_sentences(results["flow"]),
        *(methods.model_sentences(model["subject"]) for model in models.values()),
        [*methods.scheme_sentences(results["scheme"]), paired],
        [
            *methods.analysis_sentences(models[results["best"]]),
            *methods.incumbent_sentences(results),
        ],
    ]
    return methods.methods_section(paragraphs, results["scheme"])
