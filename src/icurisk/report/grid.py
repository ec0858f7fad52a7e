"""The page of `icurisk grid`: the ranking, the box plots and the paper's conclusions."""

from collections.abc import Mapping, Sequence

lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import counted
from icurisk.report.axes import panel_grid
from icurisk.report.page import WIDE, Block, Figure, Page, Section, Table, Text, Tile
from icurisk.report.style import BLUE, GREY, INK, LIGHT
from icurisk.report.tables import limits, number
from icurisk.report.validation.metrics import flow_section
from icurisk.validation.grid.conclusions import Conclusion
from icurisk.validation.grid.experiment import ScoreName
from icurisk.validation.grid.summary import Box, GridResults, SearchSummary
from icurisk.validation.statistics.metrics import Metric

METRIC_NAMES: dict[ScoreName, str] = {
    "minimum_score": "Score",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "balanced_accuracy": "Balanced accuracy",
    "auroc": "AUROC",
}
SCORE_NOTE = (
    "The score is the paper's: the minimum of accuracy, sensitivity and balanced accuracy, for "
    "the networks' raw vote at 0.5. The paper's AUROC matches the last of these; the AUROC here "
    "is that of the output behind the vote."
)

_PANELS_PER_ROW = 4
_SAMPLERS = {"under": "under-sampling", "over": "over-sampling", "smote": "SMOTE"}
_LOSSES = {"f1": "F1 loss", "log": "log loss"}


def grid_page(results: GridResults) -> Page:
    flow, grid, best = results["flow"], results["grid"], results["ranking"][0]
    metric = METRIC_NAMES[grid["rank_by"]]
    level = sum(row["within_noise"] is not False for row in results["ranking"][1:])
    chosen = ", ".join(f"{_title(axis).lower()} {v}" for axis, v in best["setting"].items())
    summary = [
        f"Of {results['settings']:,} settings, the best has {chosen or 'the given values'}: its "
        f"{metric if metric.isupper() else metric.lower()} is "
        f"{number(best['score']['estimate'])} ({limits(best['score'])}).",
        f"{level:,} of the other {results['settings'] - 1:,} are not significantly worse.",
        "The best score is optimistic, because these folds chose it. To train that setting and "
        "validate it on new data, run icurisk train with --spec best.toml.",
    ]
    tiles = [
        Tile(metric, number(best["score"]["estimate"]), "of the best setting"),
        Tile("Experiments", number(results["experiments"]), f"of {results['full_experiments']:,}"),
        Tile("Networks", number(results["networks"])),
        Tile("CPU time", f"{results['cpu_seconds'] / 60:,.1f} min", "of training, on all cores"),
    ]
    conclusions = results["conclusions"]
    sections = [
        Section("Scores by setting", [*box_figures(results), Text(SCORE_NOTE)]),
        Section("Ranking", [_ranking_table(results)]),
        *([Section("The paper's conclusions", conclusion_blocks(conclusions))] * bool(conclusions)),
        flow_section(flow, _method(results)),
    ]
    subtitle = f"{flow['source']}: {flow['stays']:,} stays, {flow['deaths']:,} deaths"
    return Page("Grid search", subtitle, summary, sections, (), tiles, flow["simulated"])


def networks_phrase(setting: Mapping[str, object]) -> str:
    layers = "layer" if setting["depth"] == 1 else "layers"
    return (
        f"{setting['members']} network{'s' * (setting['members'] != 1)} of {setting['depth']} "
        f"hidden {layers} of {setting['width']} units, with drop rate {setting['drop_rate']:g}, "
        f"{training_phrase(setting['sampling'], setting['loss'])}"
    )


def training_phrase(sampling: object, loss: object, joint: str = " and ") -> str:
    return _SAMPLERS.get(str(sampling), "no sampling") + joint + _LOSSES[str(loss)]


def box_figures(results: SearchSummary) -> list[Figure]:
    return [
        _box_figure(metric, axes, results["shared_splits"])
        for metric, axes in results["boxes"].items()
        if axes
    ]


def conclusion_blocks(conclusions: Sequence[Conclusion]) -> list[Block]:
    rows = [
        {
            "Conclusion": row["claim"],
            "Verdict": row["verdict"],
            "Tested by": row["measure"],
            "Effect": row["effect"],
        }
        for row in conclusions
    ]
    note = (
        "Mean absolute deviations are those of the scores in one box. A conclusion held if the "
        "whole interval lies on its side of zero, did not hold if it lies on the other, and is "
        "otherwise not confirmed. The drop rate does nothing if the interval lies within 0.01 of "
        "zero, and only survivors are predicted if sensitivity is below 0.01."
    )
    caption = "Effects on the paper's score, paired by split, with 95 % intervals."
    return [Table("conclusions", caption, rows), Text(note)]


def _box_figure(metric: Metric, by_axis: Mapping[str, list[Box]], splits: int) -> Figure:
    columns = min(len(by_axis), _PANELS_PER_ROW)
    rows = -(-len(by_axis) // columns)

    def draw(canvas: Canvas) -> None:
        panels = panel_grid(canvas, len(by_axis), columns, METRIC_NAMES[metric])
        if rows == 1 and (grid := panels[0].get_gridspec()):
            grid.set_width_ratios([len(boxes) + 1 for boxes in by_axis.values()])
        for axes, (axis, boxes) in zip(panels, by_axis.items(), strict=True):
            axes.bxp(
                [_matplotlib_box(box) for box in boxes],
                widths=0.6,
                patch_artist=True,
                boxprops={"facecolor": LIGHT, "edgecolor": INK},
                medianprops={"color": BLUE, "linewidth": 2},
                flierprops={"marker": ".", "markersize": 3, "markeredgecolor": GREY},
            )
            axes.set_xlabel(f"{_title(axis)} (n = {boxes[0]['count']:,})")
            axes.grid(axis="x", visible=False)

    caption = (
        f"{METRIC_NAMES[metric]} of each experiment by each axis of the grid, on the "
        f"{counted(splits, 'split')} that every setting was given. n counts a box's experiments."
    )
    return Figure(f"boxes-{metric.replace('_', '-')}", caption, draw, (WIDE[0], 3.4 * rows))


def _matplotlib_box(box: Box) -> dict[str, object]:
    ends = zip(
        ("q1", "med", "q3", "whislo", "whishi"), box["quartiles"] + box["whiskers"], strict=True
    )
    return {"label": str(box["value"]), "fliers": box["outliers"], **dict(ends)}


def _ranking_table(results: SearchSummary) -> Table:
    rank_by = results["grid"]["rank_by"]
    halved = results["experiments"] < results["full_experiments"]
    others: list[Metric] = ["sensitivity", "balanced_accuracy", "auroc"]
    rows = [
        {
            "Rank": rank,
            **{_title(axis): str(value) for axis, value in row["setting"].items()},
            **({"Splits": row["splits"]} if halved else {}),
            METRIC_NAMES[rank_by]: row["score"],
            "Behind the best": row["gap"],
            "Within noise": row["within_noise"],
            **{METRIC_NAMES[name]: row["means"][name] for name in others if name != rank_by},
        }
        for rank, row in enumerate(results["ranking"], start=1)
    ]
    caption = (
        "Means over the splits, with 95 % intervals that allow for their shared training rows. "
        "Gaps are paired by split, and their intervals are simultaneous (Bonferroni)."
    )
    return Table("ranking", caption, rows, shown=20)


def _method(results: SearchSummary) -> str:
    grid = results["grid"]
    fixed = ", ".join(
        f"{_title(name).lower()} {value}"
        for name, value in grid["fixed"].items()
        if value is not None
    )
    halved: bool = results["experiments"] < results["full_experiments"]
    return (
        f"Stratified cross-validation, {grid['repeats']} x {grid['folds']} folds, each patient "
        "in one. Imputation, scaling, selection and sampling were learnt inside each fold. "
        + "After each round of halving, the best third of the settings went on. " * halved
        + f"All settings had: {fixed}."
    )


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()
