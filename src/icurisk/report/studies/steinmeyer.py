"""The page of `reproduce steinmeyer`."""

from collections.abc import Mapping

lazy from matplotlib.figure import Figure as Canvas

from icurisk.report.grid import (
    METRIC_NAMES,
    SCORE_NOTE,
    box_figures,
    conclusion_blocks,
    networks_phrase,
    training_phrase,
)
from icurisk.report.page import WIDE, Figure, Page, Section, Table, Text, Tile
from icurisk.report.studies.rankings import challenge_rankings, mimic_rankings
from icurisk.report.style import GREY
from icurisk.report.tables import number
from icurisk.report.validation.metrics import flow_section
from icurisk.report.validation.verdict import FEW_DEATHS
from icurisk.studies.steinmeyer import SteinmeyerResults
from icurisk.studies.steinmeyer.challenge import ChallengeResults
from icurisk.studies.steinmeyer.trials import THRESHOLD_METRICS, SharedResults
from icurisk.validation.grid.experiment import ScoreName

_SHOWN: tuple[ScoreName, ...] = (
    "accuracy",
    "sensitivity",
    "balanced_accuracy",
    "minimum_score",
    "auroc",
)
_UNITS = {
    "log-sigmoid": "Logarithm of a sigmoid, squared error",
    "sigmoid": "Sigmoid, squared error",
    "softmax": "Softmax, the paper's loss",
}


def steinmeyer_page(results: SteinmeyerResults) -> Page:
    flow, first = results["flow"], results["results"][0]
    on_mimic = results["database"] == "mimic"
    ours = {name: number(metric["estimate"]) for name, metric in first["metrics"].items()}
    theirs = {name: number(value) for name, value in (first["published"] or {}).items()}
    verdicts = [row["verdict"] for row in results["conclusions"]]
    summary = [
        f"{first['case']}{' features' * on_mimic}: accuracy {ours['accuracy']}, "
        f"sensitivity {ours['sensitivity']} and "
        f"balanced accuracy {ours['balanced_accuracy']}, where the paper has {theirs['accuracy']}, "
        f"{theirs['sensitivity']} and {theirs['balanced_accuracy']}.",
        f"Its AUROC matches balanced accuracy; our true AUROC is {ours['auroc']}. The raw "
        f"output averages {ours['mean_output']} at a death rate of "
        f"{ours['death_rate']}.",
        f"Of {len(verdicts)} of the paper's conclusions, {verdicts.count('held')} held, "
        f"{verdicts.count('did not hold')} did not, and {verdicts.count('not confirmed')} could "
        "be neither confirmed nor refuted.",
    ]
    tiles = [
        Tile(METRIC_NAMES[name], ours[name], f"published: {theirs.get(name, 'none')}")
        for name in _SHOWN
        if name != "minimum_score"
    ]
    sections = [
        _published_section(results),
        *(
            mimic_rankings(results)
            if results["database"] == "mimic"
            else [challenge_rankings(results), _chen_and_yang_section(results)]
        ),
        _samplers_section(results),
        _threshold_section(results),
        _conclusions_section(results),
        flow_section(flow),
    ]
    subtitle = f"{flow['source']}: {flow['stays']:,} stays, {flow['deaths']:,} deaths"
    title = "Steinmeyer & Wiese, reproduced"
    return Page(title, subtitle, summary, sections, _notices(results), tiles, flow["simulated"])


def _notices(results: SteinmeyerResults) -> list[str]:
    deaths = results["results"][0]["test_deaths"]
    notices = {
        "This run tests on set B. The published figures are for set C, and the paper used set B "
        "to choose its setting.": results.get("test_set") == "b",
        "The rows marked engineered use the diagnoses of the current admission, as the paper did. "
        "Those are coded at discharge and leak the outcome; the rows with earlier diagnoses only "
        "do not.": results["database"] == "mimic",
        f"The test stays have only {deaths:,} deaths, too few to confirm or refute any published "
        "figure.": deaths < FEW_DEATHS,
        "The spec changes the settings or the window, so this is not the paper's protocol.": (
            not results["as_published"]
        ),
    }
    return [text for text, applies in notices.items() if applies]


def _cells(
    metrics: Mapping[ScoreName, object], names: tuple[ScoreName, ...] = _SHOWN
) -> dict[str, object]:
    return {METRIC_NAMES[name]: metrics.get(name) for name in names}


def _seeds_note(results: SharedResults) -> str:
    return f"Ours are means over {results['seeds']} seeds, with their range."


def _published_section(results: SteinmeyerResults) -> Section:
    rows = []
    for case in results["results"]:
        rows.append({"Case": case["case"], "Source": "ours", **_cells(case["metrics"])})
        if case["published"]:
            source = "paper, set C" if results["database"] == "challenge" else "paper"
            rows.append({"Case": case["case"], "Source": source, **_cells(case["published"])})
    first = results["results"][0]
    method = (
        f"The model is {networks_phrase(results['setting'])}. The first row trains on "
        f"{first['training_stays']:,} stays and tests on {first['test_stays']:,}, with "
        f"{first['test_deaths']:,} deaths."
    )
    table = Table("published", _seeds_note(results), rows)
    return Section("Comparison with the published results", [Text(method), table, Text(SCORE_NOTE)])


def _chen_and_yang_section(results: ChallengeResults) -> Section:
    start = results["chen_and_yang"]
    rows = [{"Output": _UNITS[row["unit"]], **_cells(row["metrics"])} for row in start["units"]]
    rows.append({"Output": "Chen & Yang, as the paper quotes them", **_cells(start["published"])})
    text = (
        f"Chen & Yang cut the mRMR ranking at {number(start['cut'])}, which left them "
        f"{results['published']['counts']['mrmr_features']} features and leaves "
        f"{results['rankings']['mrmr']['kept']} here. The paper found that their log-sigmoid "
        "output predicted only survivors. The logarithm of a sigmoid must do so, because it is "
        "never above 0. But the name is also used for the plain sigmoid. Both versions use He "
        "initialisation."
    )
    table = Table("chen-and-yang", _seeds_note(results), rows)
    return Section("The starting point: Chen & Yang", [Text(text), table])


def _samplers_section(results: SharedResults) -> Section:
    rows = [
        {
            "Training": training_phrase(row["sampling"], row["loss"], ", "),
            **_cells(row["metrics"], ("sensitivity", "balanced_accuracy", "auroc")),
            "Mean output": row["metrics"]["mean_output"],
            "Brier": row["metrics"]["brier"]["estimate"],
            "Slope": row["metrics"]["calibration_slope"]["estimate"],
        }
        for row in results["samplers"]
    ]
    rate = results["results"][0]["test_deaths"] / results["results"][0]["test_stays"]
    text = (
        f"A calibrated output averages the death rate, {number(rate)}, and has a calibration "
        f"slope near 1. Predicting that rate for every stay gives a Brier score of "
        f"{number(rate * (1 - rate))}."
    )
    table = Table("samplers", f"The raw output, uncalibrated. {_seeds_note(results)}", rows)
    return Section("Sampling, loss and calibration", [Text(text), table])


def _threshold_section(results: SharedResults) -> Section:
    def draw(canvas: Canvas) -> None:
        panels = canvas.subplots(1, 2, sharey=True)
        for axes, (loss, curves) in zip(panels, results["thresholds"].items(), strict=True):
            for name in THRESHOLD_METRICS:
                style = "--" if name == "minimum_score" else "-"
                axes.plot(curves["threshold"], curves[name], style, label=METRIC_NAMES[name])
            axes.axvline(0.5, color=GREY, linewidth=1)
            title = training_phrase(results["setting"]["sampling"], loss)
            axes.set(title=title, xlabel="Threshold on the raw output", xlim=(0, 1), ylim=(0, 1))
        canvas.legend(handles=panels[0].lines[:-1], loc="outside right center")

    caption = (
        "The paper's future work: the vote at other thresholds than 0.5, as the mean over the "
        "seeds. A threshold chosen from this curve would be tuned on the test stays."
    )
    return Section("Other thresholds", [Figure("thresholds", caption, draw, WIDE)])


def _conclusions_section(results: SharedResults) -> Section:
    grid = results["grid"]
    text = (
        f"These come from {grid['settings']} settings that span the paper's grid, in "
        f"{grid['grid']['repeats']} x {grid['grid']['folds']} folds of the training stays, and the "
        "last from the table of samplers. The grid command tests them on all its settings."
    )
    blocks = [Text(text), box_figures(grid)[0], *conclusion_blocks(results["conclusions"])]
    return Section("The paper's conclusions", blocks)
