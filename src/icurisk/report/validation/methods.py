"""A methods section written from what was run, and the TRIPOD+AI items that it answers."""

from icurisk.errors import counted, listing
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.flow import Flow
from icurisk.report.page import Section, Table, Text
from icurisk.report.tables import number
from icurisk.report.validation.case_mix import size_sentence
from icurisk.report.validation.verdict import with_limits
from icurisk.scores.points_table import points_table
from icurisk.validation.results import StudyResults, ValidationResults
from icurisk.validation.splits import Scheme
from icurisk.validation.statistics.assessment import Assessment
from icurisk.validation.subject import ModelSubject, PastRecalibration, Subject
from icurisk.version import __version__

_FEATURE_SETS = {
    "hourly": "how far each measurement lay in its harmful direction, lately and over two days",
    "rich": "summaries of each measurement's level, spread and trend",
    "steinmeyer": "the summaries of Steinmeyer and Wiese",
    "steinmeyer-mimic": "the summaries of Steinmeyer and Wiese",
    "saps2": "admission data and the worst values of the SAPS II items",
    "table": "columns named by the analyst",
}
_INCOMPLETE = {
    "indicator": "The model itself deals with missing predictors, and the share missing is "
    "tabulated for each variable.",
    "drop": "Stays that lacked a predictor were excluded, and counted.",
    "impute": "Missing predictors were imputed by chained equations within each training set, and "
    "filled in without the outcome for held-out stays. The share missing is tabulated.",
}
_FOR_AUTHORS = (
    "Only the authors can supply the rest: title, abstract and aims (items 1 to 4), dates, setting "
    "and treatments (5b, 6a, 6c), how outcome and predictors were assessed (8b, 8c, 9c), ethics, "
    "funding, registration, data sharing and patient involvement (17 to 19), and the discussion "
    "(25 to 27)."
)


def methods_sections(results: ValidationResults) -> list[Section]:
    subject = results["subject"]
    paragraphs = [
        data_sentences(results["flow"]),
        [*model_sentences(subject), _threshold(results)],
        [
            *scheme_sentences(results["scheme"]),
            *_origin(results),
            size_sentence(results["sample_size"]),
        ],
        [*analysis_sentences(results), *_breakdown(results), *incumbent_sentences(results)],
    ]
    return [methods_section(paragraphs, results["scheme"]), tripod_section(results)]


def tripod_section(results: ValidationResults) -> Section:
    items = _tripod(results)
    rows = [
        {"Item": item, "Topic": topic, "In this study": answer}
        for item, topic, answer in items
        if answer
    ]
    others = "; ".join(f"{topic.lower()} ({item})" for item, topic, answer in items if not answer)
    unanswered = [Text(f"This run does not cover: {others}.")] if others else []
    caption = f"The items that this run can answer for {results['subject']['name']}."
    return Section(
        "TRIPOD+AI", [Table("tripod-ai", caption, rows), *unanswered, Text(_FOR_AUTHORS)]
    )


def methods_section(paragraphs: list[list[str]], scheme: Scheme) -> Section:
    software = f"The analysis used icurisk {__version__} with seed {scheme['seed']}."
    texts = [" ".join(filter(None, sentences)) for sentences in paragraphs]
    return Section("Methods", [*map(Text, texts), Text(software)])


def data_sentences(flow: Flow) -> list[str]:
    return [_source(flow), _eligibility(flow), _participants(flow), _cleaning(flow)]


def model_sentences(subject: Subject) -> list[str]:
    if subject["kind"] == "column" and subject.get("points"):
        return [
            f"The score was taken from the column '{subject['name']}'. Logistic regression on it, "
            "and on ln(score + 1) where that kept its order, turned it into risks."
        ]
    if subject["kind"] == "column":
        return [f"Risks were taken as given, from the column '{subject['name']}'."]
    return [_model(subject), _predictors(subject)]


def scheme_sentences(scheme: Scheme) -> list[str]:
    split = scheme["split"]
    if split == "external" and "folds" in scheme:
        return [
            "Discrimination was that of the score itself. All else came from its equation in "
            f"{scheme['folds']}-fold cross-validation, with all the stays of a patient in one fold."
        ]
    if split == "external":
        return ["The risks were compared with the outcomes, and nothing was refitted."]
    if split == "temporal":
        design = (
            f"Validation was temporal: the model was trained on {scheme['training_stays']:,} stays "
            f"from {scheme['first_day']} on, and tested on the {scheme['test_stays']:,} from "
            f"{scheme['first_test_day']} to {scheme['last_day']}. Earlier stays of the "
            f"tested patients ({scheme['withheld']:,}) were kept out of training."
        )
    elif split == "site":
        design = (
            f"Each of the {scheme['sites']:,} sites was left out in turn, and tested by a model of "
            "the other sites' patients; the held-out risks were pooled."
        )
    elif "fold_column" in scheme:
        design = (
            f"Validation was by cross-validation on the {scheme['folds']} folds of the column "
            f"'{scheme['fold_column']}', with all the stays of a patient in one fold; the held-out "
            "risks were pooled."
        )
    else:
        design = (
            f"Validation was by {scheme['folds']}-fold cross-validation, stratified by outcome, "
            "with all the stays of a patient in one fold; the held-out risks were pooled."
        )
    sentences = [design, "Every modelling step was repeated within each training set."]
    if split == "bootstrap":
        sentences[0] = (
            f"Metrics were corrected for optimism with {scheme['samples']:,} bootstrap samples of "
            "patients (Harrell), and their apparent intervals moved by the same amount. Curves, "
            f"thresholds and subgroups come from {scheme['folds']} folds of cross-validation."
        )
    if scheme.get("fixed_knots"):
        sentences[1] = (
            "Bootstrap samples kept the knots and fill-in values of the whole data. Every other "
            "modelling step was repeated within each training set."
        )
    if scheme.get("repeats", 1) > 1:
        sentences.append(
            f"This was done {scheme['repeats']} times; each repeat was scored by itself and the "
            "results averaged. The ROC and precision-recall curves and the groups of risk are "
            "those of the first repeat."
        )
    return [*sentences, "Intervals describe the sampling of test stays, not of training stays."]


def analysis_sentences(assessment: Assessment) -> list[str]:
    curve, test = assessment["calibration_curve"], assessment["hosmer_lemeshow"]
    smooth = curve and f"a restricted cubic spline of the log odds with {curve['knots']} knots, "
    return [
        "Discrimination was measured by the AUROC and by average precision, and overall accuracy "
        "by the Brier score. Calibration was measured by the ratio of observed to expected deaths, "
        f"the calibration intercept and slope, {smooth or ''}and the Hosmer-Lemeshow test on "
        f"{counted(len(test['groups']), 'group')}.",
        "The 95 % intervals are DeLong's for the AUROC, Wilson's for proportions, and from "
        "sandwich variances for the rest.",
        "Since some patients had several stays, variances and tests were clustered by patient."
        if assessment["repeated_patients"]
        else "Stays were treated as independent, as no patient was known to have more than one.",
    ]


def incumbent_sentences(results: StudyResults) -> list[str]:
    found = results["incumbent"]
    if found is None:
        return []
    sentences = [f"Differences from {found['name']} were paired on the same stays."]
    if found["recalibrated"]:
        terms = "its log odds" if found["recalibrated_on"] == "risk" else "the score"
        sentences.append(
            f"It was also recalibrated by logistic regression on {terms}, with each stay's risk "
            "from a fit to other patients; this leaves its ranking as it was."
        )
    return sentences


def _source(flow: Flow) -> str:
    kind = "The data was simulated, and" if flow["simulated"] else "The data"
    return f"{kind} came from {flow['source']}, {flow['description']}."


def _eligibility(flow: Flow) -> str:
    excluded = "; ".join(f"{reason}: {count:,}" for reason, count in flow["excluded"].items())
    if not excluded:
        return f"All {flow['read']:,} ICU stays were eligible."
    lost = flow["read"] - flow["stays"]
    return f"Of {flow['read']:,} ICU stays, {lost:,} had to be excluded ({excluded})."


def _participants(flow: Flow) -> str:
    return (
        f"The outcome was {flow['outcome']}, which followed {flow['deaths']:,} of the "
        f"{flow['stays']:,} stays of {flow['patients']:,} patients."
    )


def _cleaning(flow: Flow) -> str:
    unread, dropped = sum(flow["unread"].values()), sum(flow["dropped"].values())
    removed = counted(dropped, "value") if dropped else "no value"
    return f"Cleaning removed {removed}" + (f"; {unread:,} could not be read." if unread else ".")


def _model(subject: ModelSubject) -> str:
    calibrated = ", calibrated on out-of-fold predictions" if subject["calibrated"] else ""
    return f"The model '{subject['name']}' was {subject['method']}{calibrated}."


def _predictors(subject: ModelSubject) -> str:
    window = f", up to hour {subject['hours']:g} of the ICU stay" if subject["hours"] else ""
    variables = listing(subject["variables"], most=25)
    name, score = subject["feature_set"], FEATURE_SETS[subject["feature_set"]].score
    features = f"the {points_table(score).title} score" if score else _FEATURE_SETS[name]
    return (
        f"The model used {counted(subject['features'], 'candidate feature')}: "
        f"{features}{window} ({variables})."
    )


def _threshold(results: ValidationResults) -> str:
    if results["threshold"] is None:
        return ""
    if results["threshold_given"]:
        origin = "was set by the analyst"
    elif results["scheme"]["split"] == "external":
        origin = "came with the model"  # The file does not say if it was fitted or given.
    else:
        origin = "balanced sensitivity and precision on out-of-fold predictions in training"
    return f"The threshold for predicting death, {number(results['threshold'], '.1%')}, {origin}."


def _origin(results: ValidationResults) -> list[str]:
    subject = results["subject"]
    if subject["kind"] == "column":
        return []
    training = subject.get("training")
    if not subject["learnt"]:
        origin = "The model's coefficients were the published ones."
    elif training is None:
        origin = "The final model was fitted to all the stays."
    else:
        origin = (
            f"The model had been trained on {_stays_of(training)}, with "
            f"{training['deaths']:,} deaths."
        )
    return [origin] + [
        f"It was then recalibrated on {_stays_of(update)}, with intercept "
        f"{number(update['intercept'])} and slope {number(update['slope'])}."
        for update in subject.get("recalibrations", ())
    ]


def _stays_of(flow: Flow | PastRecalibration) -> str:
    return f"{flow['stays']:,} {'simulated ' * flow['simulated']}stays of {flow['source']}"


def _breakdown(results: ValidationResults) -> list[str]:
    factors = list(dict.fromkeys(group["factor"] for group in results["subgroups"]))
    return [f"Results were broken down by {listing(factors, most=12)}."] if factors else []


def _tripod(results: ValidationResults) -> list[tuple[str, str, str]]:
    """Item, topic and answer. An item with no answer is not covered by this run."""
    flow, subject, metrics = results["flow"], results["subject"], results["metrics"]
    is_model, external = subject["kind"] == "model", results["scheme"]["split"] == "external"
    sampling = subject["settings"].get("sampling", "none") if subject["kind"] == "model" else "none"
    imbalance = (
        f"Classes were rebalanced in training ({sampling}), and risks calibrated afterwards."
        if sampling != "none"
        else "Classes were not resampled."
    )
    missing = (
        f"{_INCOMPLETE[str(subject['settings'].get('incomplete', 'indicator'))]} Stays without an "
        "outcome were excluded, and counted."
        if subject["kind"] == "model"
        else "Stays without a risk or an outcome were excluded, and counted."
    )
    printed = " See The full model." if results.get("full_model") else ""
    by_site = any(group["factor"] == "Site" for group in results["subgroups"])
    performance = (
        f"AUROC {with_limits(metrics['auroc'])}; observed/expected "
        f"{with_limits(metrics['observed_expected'], '.2f')}."
    )
    compared = " ".join(_origin(results)) + " See Differences from the training data."
    updated = " ".join(_origin(results)[1:])
    updating = updated and "The model had been updated by logistic recalibration to local outcomes."
    return [
        ("5a", "Source of the data", _source(flow)),
        ("6b, 20a", "Who was included", _eligibility(flow)),
        ("7", "Data preparation", _cleaning(flow)),
        ("8a, 21", "Outcome and numbers", _participants(flow)),
        ("9a, 9b", "Predictors", _predictors(subject) if subject["kind"] == "model" else ""),
        ("10", "Sample size", size_sentence(results["sample_size"])),
        ("11", "Missing data", missing),
        ("12a", "How the data was used", scheme_sentences(results["scheme"])[0]),
        ("12b", "How predictors were handled", _handling(subject)),
        ("12c, 12g", "Where risks came from", model_sentences(subject)[0]),
        ("12d, 23b", "Differences between sites", "See Subgroups." if by_site else ""),
        ("12e", "Measures of performance", "Discrimination, calibration and net benefit."),
        ("12f", "Model updating", updating),
        ("13", "Class imbalance", imbalance if is_model else ""),
        ("14", "Fairness", " ".join(_breakdown(results))),
        ("15", "Output", f"A probability of {flow['outcome']}. {_threshold(results)}"),
        ("16, 20c", "Training against evaluation", compared if is_model and external else ""),
        (
            "20b",
            "Patients' characteristics",
            "" if external else "See Case mix and missing values.",
        ),
        (
            "22",
            "The full model",
            "" if external else f"Training with study.toml rebuilds it.{printed}",
        ),
        ("23a", "Performance", performance),
        ("24", "Results of updating", f"{updated} {performance}" if updated else ""),
    ]


def _handling(subject: Subject) -> str:
    if subject["kind"] == "column":
        return ""
    learnt = " Any scaling, encoding or imputation was learnt from training stays alone."
    return f"They entered {subject['method']}." + learnt * subject["learnt"]
