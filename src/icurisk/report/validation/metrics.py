"""The sections on discrimination, calibration and thresholds, and the table of every metric."""

from collections.abc import Iterable, Mapping

from icurisk.errors import counted
from icurisk.feature_sets.flow import Flow
from icurisk.report import page
from icurisk.report.page import Block, Cell, Section, Table, Text
from icurisk.report.performance_plots import (
    calibration_figure,
    decision_figure,
    precision_recall_figure,
    roc_figure,
)
from icurisk.report.tables import number, p_text
from icurisk.validation.results import ModelResults, ValidationResults
from icurisk.validation.statistics.assessment import Discrimination
from icurisk.validation.statistics.calibration import HosmerLemeshow
from icurisk.validation.statistics.metrics import Metric, Metrics

# Label, format and meaning.
METRICS: dict[Metric, tuple[str, str, str]] = {
    "auroc": ("AUROC", ".3f", "The c-statistic: discrimination. Chance gives 0.5."),
    "auprc": ("AUPRC", ".3f", "Average precision. Chance gives the death rate."),
    "brier": ("Brier score", ".4f", "Mean squared error of the risks. Lower is better."),
    "log_loss": ("Log loss", ".4f", "Mean negative log likelihood. Lower is better."),
    "observed_expected": ("Observed / expected", ".3f", "Below 1, risks are too high."),
    "calibration_slope": ("Calibration slope", ".3f", "Below 1, risks are too extreme."),
    "calibration_intercept": (
        "Calibration intercept",
        ".3f",
        "With the slope fixed at 1. Below 0, risks are too high.",
    ),
    "sensitivity": ("Sensitivity", ".3f", "Deaths that raised an alert."),
    "specificity": ("Specificity", ".3f", "Survivors who raised no alert."),
    "precision": ("Precision", ".3f", "Positive predictive value: alerts followed by death."),
    "accuracy": ("Accuracy", ".3f", "Stays predicted correctly."),
    "balanced_accuracy": ("Balanced accuracy", ".3f", "Mean of sensitivity and specificity."),
    "minimum_score": (
        "Minimum score",
        ".3f",
        "Minimum of sensitivity, accuracy and balanced accuracy (Steinmeyer and Wiese).",
    ),
    "event1": ("Challenge Event 1", ".3f", "Minimum of sensitivity and precision."),
}
_INDICES = {
    "Challenge Event 2": "Hosmer-Lemeshow H over the range of risks. It grows with the stays.",
    "Integrated calibration index": "Mean distance of the risks from the smooth calibration curve.",
}
MAIN_METRICS: tuple[Metric, ...] = (
    "auroc",
    "auprc",
    "brier",
    "observed_expected",
    "calibration_slope",
)


def metric_cells(metrics: Metrics, names: Iterable[Metric] = MAIN_METRICS) -> dict[str, Cell]:
    """A table row's cells for these metrics, by label."""
    return {METRICS[name][0]: Cell(metrics.get(name), METRICS[name][1]) for name in names}


def shown_metrics(results: ModelResults) -> tuple[Metric, ...]:
    return tuple(name for name in METRICS if name != "event1" or results["challenge_scores"])


def index_cells(assessment: ModelResults) -> dict[str, Cell]:
    """The cells of the calibration indices that have no interval."""
    curve = assessment["calibration_curve"]
    cells = Cell(assessment["event2"], ".2f"), Cell(curve and curve["ici"], ".4f")
    event2, ici = zip(_INDICES, cells, strict=True)
    return dict([event2, ici] if assessment["challenge_scores"] else [ici])


def metrics_table(
    name: str,
    caption: str,
    heading: str,
    assessments: Mapping[str, Discrimination],
    names: tuple[Metric, ...] = MAIN_METRICS,
) -> Table:
    """A row for each assessment, with its label under `heading`."""
    rows = [{heading: k, **metric_cells(v["metrics"], names)} for k, v in assessments.items()]
    return Table(name, caption, rows)


def flow_section(flow: Flow, *sentences: str) -> Section:
    return Section("Stays analysed", [page.Flow(flow), *map(Text, (*sentences, *flow["remarks"]))])


def performance_section(results: ValidationResults) -> Section:
    one = {results["subject"]["name"]: results}
    curve = results["calibration_curve"]
    if curve is None:
        text = "There are too few deaths, or too few distinct risks, for a smooth curve."
    else:
        mean, chance, most = (
            f"{100 * index:.1f}" for index in (curve["ici"], curve["ici_by_chance"], curve["e90"])
        )
        text = (
            f"On average a stay's risk lies {mean} percentage points from the smooth curve (the "
            f"integrated calibration index), and nine in ten lie within {most}. Chance alone "
            f"would put perfect risks about {chance} points away in a sample of this size."
        )
    blocks: list[Block] = [roc_figure(one), calibration_figure(one), Text(text)]
    return Section("Discrimination and calibration", blocks)


def alerts_section(results: ValidationResults) -> Section:
    one = {results["subject"]["name"]: results}
    blocks: list[Block] = [
        thresholds_table(results),
        decision_figure(one),
        precision_recall_figure(one),
    ]
    return Section("Thresholds and net benefit", blocks)


def thresholds_table(results: ValidationResults) -> Table:
    marker = "given" if results["threshold_given"] else "the model's own"
    rows = [
        {
            "Alert from": Cell(row["threshold"], ".1%" if row["own"] else ".0%"),
            "Alerts per 100": Cell(row["alerts_per_100"], ".1f"),
            "Deaths caught per 100": Cell(row["deaths_caught_per_100"], ".1f"),
            "Deaths missed per 100": Cell(row["deaths_missed_per_100"], ".1f"),
            "Sensitivity": row["sensitivity"],
            "Specificity": row["specificity"],
            "Precision": row["precision"],
            "Negative predictive value": row["negative_predictive_value"],
        }
        | ({"Threshold": marker if row["own"] else ""} if results["threshold"] else {})
        for row in results["thresholds"]
    ]
    name = results["subject"]["name"]
    caption = f"What each threshold of {name} would mean for 100 patients, with 95 % intervals."
    learnt = results["threshold"] and not results["threshold_given"]
    if learnt and results["scheme"]["split"] != "external":
        caption += " In the model's own row, the threshold is that of each training set."
    return Table("thresholds", caption, rows, dict.fromkeys(rows[0], ".2f"))


def every_metric_section(results: ValidationResults, *more: Block) -> Section:
    rows: list[dict[str, object]] = [
        {"Metric": label, "Estimate": Cell(results["metrics"][name], form), "Meaning": meaning}
        for name, (label, form, meaning) in METRICS.items()
        if name in results["metrics"] and name in shown_metrics(results)
    ]
    rows += [
        {"Metric": label, "Estimate": cell, "Meaning": _INDICES[label]}
        for label, cell in index_cells(results).items()
    ]
    caption = "All metrics, with 95 % intervals."
    if results["threshold"] is None:
        caption += " Give --threshold for sensitivity and the other metrics of yes/no predictions."
    tables = [Table("metrics", caption, rows), *more, _risk_groups(results["hosmer_lemeshow"])]
    return Section("All metrics", tables)


def _risk_groups(test: HosmerLemeshow) -> Table:
    rows = [
        {
            "Group": index,
            "Stays": group["stays"],
            "Deaths": group["deaths"],
            "Expected deaths": Cell(group["expected"], ",.1f"),
            "Mean risk": Cell(group["risk"], ".1%"),
            "Observed mortality": Cell(group["observed"], ".1%"),
        }
        for index, group in enumerate(test["groups"], start=1)
    ]
    effect = test["design_effect"]
    divided = f" once χ² is divided by {effect:.2f} for repeated patients" if effect > 1 else ""
    caption = (
        f"Hosmer-Lemeshow: χ² = {number(test['statistic'], ',.1f')} on "
        f"{counted(test['df'], 'degree')} of freedom, {p_text(test['p'])}{divided}. In a large "
        "sample the test detects miscalibration too small to matter, so also read the plot."
    )
    return Table("hosmer-lemeshow", caption, rows)
