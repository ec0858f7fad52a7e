"""The report of `reproduce papoila`."""

from dataclasses import replace

from icurisk.errors import listing
from icurisk.report.comparison import differences_section, results_section
from icurisk.report.model import partial_functions, points_table, score_equation
from icurisk.report.page import Bullets, Cell, Page, Section, Table
from icurisk.report.performance_plots import calibration_figure
from icurisk.report.tables import p_cell
from icurisk.report.validation import methods
from icurisk.report.validation.metrics import flow_section
from icurisk.report.validation.verdict import few_deaths_notice, with_limits
from icurisk.studies.papoila.protocol import PapoilaResults, Sample
from icurisk.validation.comparison import Pair
from icurisk.validation.statistics.estimates import point

_JUDGED: dict[Sample, str] = {"whole_sample": "whole sample", "cross_validated": "held out"}
_FIGURES = {2: "SAPS II", 3: "the networks", 4: "the additive models"}
_SIGNIFICANT = 0.05
_DEPARTURES = (
    "Cut-offs are chosen by a stated rule, and again inside each fold. The paper read its own "
    "from the partial functions, with the entire sample used for development.",
    "The paper does not give its smoother. Here it is a penalised cubic spline, tuned by REML.",
    "The paper does not give its networks' learning rate, momentum or stopping rule. Here inputs "
    "are standardised and weights decay slightly, without which a network overfits a small "
    "sample.",
    "As in the paper, and unlike in training, no risk is recalibrated and no whole term is shrunk.",
    "A missing value counts as normal in the score. The other approaches learn what it means.",
)


def papoila_page(results: PapoilaResults) -> Page:
    flow, published, details = results["flow"], results["published"], results["details"]
    labels = {name: approach["label"] for name, approach in published["approaches"].items()}
    pairs = [
        pair | {"model": labels[pair["model"]], "other": labels[pair["other"]]}
        for pair in results["differences"]
    ]
    by_reason: dict[str, list[str]] = {}
    for name, reason in results["not_run"].items():
        by_reason.setdefault(reason, []).append(labels[name])
    custom = details.get("saps2-custom")
    return Page(
        title="Papoila et al., reproduced",
        subtitle=f"SAPS II, networks and additive models on {flow['source']}",
        summary=[_data_sentence(results), _gam(results), _gam_against_others(pairs)],
        notices=[
            *(f"Not run: {' and '.join(names)}. {why}" for why, names in by_reason.items()),
            *few_deaths_notice(results["models"]["gam"]["cross_validated"]),
        ],
        simulated=flow["simulated"],
        sections=[
            Section("Comparison with the paper", [_comparison_table(results), _cohorts(results)]),
            *(section for figure in _FIGURES for section in _figure(results, figure)),
            results_section(
                "Cross-validated",
                "Approach",
                {labels[n]: m["cross_validated"] for n, m in results["models"].items()},
            ),
            differences_section(pairs),
            *([score_equation.section(custom["score_equation"])] if custom else []),
            partial_functions.section(details["gam-cutoffs"]["partial_functions"]),
            points_table.section(details["gam-cutoffs"]["points_table"]),
            flow_section(flow, f"Predictors: {listing(results['predictors'], most=60)}."),
            Section("Departures from the paper", [Bullets(_DEPARTURES)]),
            _methods(results),
        ],
    )


def _data_sentence(results: PapoilaResults) -> str:
    flow, score = results["flow"], results["score"]
    lacking = len(score["lacking"]) if score else 0
    inputs = f"{15 - lacking if lacking else 'all'} of SAPS II's 15 items"
    if results["own_predictors"]:
        inputs = f"the {len(results['predictors'])} predictors named"
    return (
        f"The paper's {results['published']['stays']} patients are not public. This ran on "
        f"{flow['stays']:,} stays of {flow['source']} ({flow['deaths']:,} deaths), with {inputs}."
    )


def _gam(results: PapoilaResults) -> str:
    ours = results["models"]["gam"]["cross_validated"]["metrics"]["auroc"]
    theirs = results["published"]["approaches"]["gam"]["auroc"]["estimate"]
    return f"On held-out stays the GAM has AUROC {with_limits(ours)}; the paper has {theirs:.2f}."


def _gam_against_others(pairs: list[Pair]) -> str:
    verdicts: dict[str, list[str]] = {}
    for pair in pairs:
        if pair["model"] == pairs[0]["model"]:
            gap = pair["auroc"]
            clear = (
                "is significantly better than" if point(gap) > 0 else "is significantly worse than"
            )
            verdict = (
                clear if gap["p_adjusted"] < _SIGNIFICANT else "does not differ significantly from"
            )
            verdicts.setdefault(verdict, []).append(pair["other"])
    found = ", and ".join(f"{verdict} {listing(names)}" for verdict, names in verdicts.items())
    return f"The paper found the GAM best. Here, by AUROC, it {found}."


def _comparison_table(results: PapoilaResults) -> Table:
    rows = []
    for name, paper in results["published"]["approaches"].items():
        row: dict[str, object] = {
            "Approach": paper["label"],
            "Paper: judged on": _JUDGED[paper["judged"]],
            "Paper: AUROC": Cell(paper["auroc"], ".2f"),
            "Paper: calibration": paper["calibration"],
        }
        for key, judged in _JUDGED.items():
            found = results["models"][name][key] if name in results["models"] else None
            ranks = results["score"]["auroc"] if results["score"] and name == "saps2" else None
            row[f"AUROC, {judged}"] = found["metrics"]["auroc"] if found else ranks
            row[f"Hosmer-Lemeshow p, {judged}"] = p_cell(
                found["hosmer_lemeshow"]["p"] if found else None
            )
        rows.append(row)
    caption = (
        "The paper's figures and ours, with 95 % intervals. The patients differ, so compare the "
        "order of the approaches rather than the numbers. Whole-sample figures are apparent "
        "performance on the training stays, and are optimistic."
    )
    if results["score"] and "saps2" in results["not_run"]:
        caption += " The original score's AUROC is that of its points, which give no risk here."
    return Table("beside-the-paper", caption, rows)


def _cohorts(results: PapoilaResults) -> Table:
    flow, score, paper = results["flow"], results["score"], results["published"]
    median, lacking = (score["median"], len(score["lacking"])) if score else (None, 0)
    headings = ("Patients", "Stays", "Hospital mortality", "Mean age", "Median SAPS II")
    cohorts = (
        (
            "One Portuguese ICU",
            paper["stays"],
            paper["mortality"],
            paper["mean_age"],
            paper["median_score"],
        ),
        (
            flow["source"],
            flow["stays"],
            flow["deaths"] / flow["stays"],
            results["mean_age"],
            median,
        ),
    )
    rows = [dict(zip(headings, cohort, strict=True)) for cohort in cohorts]
    caption = "The two cohorts." + f" Our score lacks {lacking} of its 15 items." * bool(lacking)
    formats = {"Hospital mortality": ".0%", "Mean age": ".1f", "Median SAPS II": ".0f"}
    return Table("cohorts", caption, rows, formats)


def _figure(results: PapoilaResults, figure: int) -> list[Section]:
    papers = {
        name: paper
        for name, paper in results["published"]["approaches"].items()
        if paper["figure"] == figure and name in results["models"]
    }
    if not papers:
        return []
    panels = {
        f"{paper['label'].removesuffix(' SAPS II')}, {judged}": results["models"][name][key]
        for key, judged in _JUDGED.items()
        for name, paper in papers.items()
    }
    drawn = calibration_figure(panels, f"figure-{figure}")
    judged = _JUDGED[next(iter(papers.values()))["judged"]]
    caption = f"The paper's figure corresponds to the panels marked '{judged}'. {drawn.caption}"
    return [Section(f"Figure {figure}: {_FIGURES[figure]}", [replace(drawn, caption=caption)])]


def _methods(results: PapoilaResults) -> Section:
    paragraphs = [
        methods.data_sentences(results["flow"]),
        *(methods.model_sentences(model["subject"]) for model in results["models"].values()),
        methods.scheme_sentences(results["scheme"]),
        methods.analysis_sentences(results["models"]["gam"]["cross_validated"]),
    ]
    return methods.methods_section(paragraphs, results["scheme"])
