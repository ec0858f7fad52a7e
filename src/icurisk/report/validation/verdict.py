"""How good a set of risks is, in three plain sentences and a row of tiles."""

from icurisk.errors import counted
from icurisk.report.page import Tile
from icurisk.report.tables import limits, number
from icurisk.validation.results import ValidationResults
from icurisk.validation.splits import Scheme
from icurisk.validation.statistics.assessment import Assessment
from icurisk.validation.statistics.estimates import Estimate, bounds, point
from icurisk.validation.statistics.metrics import Metric
from icurisk.validation.subgroups import MIN_EVENTS

FEW_DEATHS = 100
"""Below this many deaths or survivors, a validation is commonly held to be too imprecise."""

_GRADES = {0.9: "excellent", 0.8: "good", 0.7: "fair", 0.6: "poor", 0.0: "very poor"}
_EXAMPLE_THRESHOLD = 0.2
_SLIGHT = 0.1
_TOLERABLE = (0.75, 4 / 3)
_VISIBLE_ICI = 0.02


def summary(results: ValidationResults, stays: str, seen: bool = False) -> list[str]:
    """Ranking, calibration and alerts. `stays` starts them, as in `On 4,000 new stays`.

    A model that has `seen` some of them gets no grade.
    """
    name = (
        "the model" if results["subject"]["kind"] == "model" else f"'{results['subject']['name']}'"
    )
    return [_ranking(results, stays, name, seen), _calibration(results), _alerts(results)]


def tiles(results: Assessment) -> list[Tile]:
    shown: dict[str, tuple[Metric, str]] = {
        "AUROC": ("auroc", ".3f"),
        "Observed / expected": ("observed_expected", ".2f"),
        "Calibration slope": ("calibration_slope", ".2f"),
        "AUPRC": ("auprc", ".3f"),
        "Brier score": ("brier", ".3f"),
    }
    metrics = results["metrics"]
    return [
        Tile(label, number(metrics[name]["estimate"], form), limits(metrics[name], form))
        for label, (name, form) in shown.items()
    ]


def few_deaths_notice(results: Assessment) -> list[str]:
    deaths, survivors = results["deaths"], results["stays"] - results["deaths"]
    if min(deaths, survivors) >= FEW_DEATHS:
        return []
    return [
        f"With {counted(deaths, 'death')} and {counted(survivors, 'survivor')}, these figures are "
        f"imprecise: read the intervals. A validation needs at least {FEW_DEATHS} of each."
    ]


def with_limits(metric: Estimate, form: str = ".3f") -> str:
    interval = limits(metric, form)
    return number(metric["estimate"], form) + (
        f", 95\u00a0% interval {interval}" if interval else ""
    )


def calibration_faults(results: Assessment) -> list[str]:
    """What the intervals show to be wrong with the risks, as adjectives."""
    metrics = results["metrics"]
    faults = [
        _fault(metrics["observed_expected"], "too high", "too low"),
        _fault(metrics["calibration_slope"], "too extreme", "too close to the average"),
    ]
    found = [fault for fault in faults if fault]
    curve = results["calibration_curve"]
    if not found and _lack_of_fit(results) and (curve is None or curve["ici"] > _VISIBLE_ICI):
        return ["wrong in parts of their range"]
    return found


def _lack_of_fit(results: Assessment) -> bool:
    p = results["hosmer_lemeshow"]["p"]
    return p is not None and p < 0.01


def _ranking(results: ValidationResults, stays: str, name: str, seen: bool) -> str:
    auroc = results["metrics"]["auroc"]
    value, (low, high) = point(auroc), bounds(auroc)
    if high < 0.5:
        grade = "worse than chance"
    elif low <= 0.5:
        grade = "not shown to be better than chance"
    elif seen:
        grade = "optimistic"
    elif min(results["deaths"], results["stays"] - results["deaths"]) < MIN_EVENTS:
        grade = "too uncertain to grade"
    else:
        grade = next(word for least, word in _GRADES.items() if round(value, 2) >= least)
    rival = results["incumbent"]
    if rival and side(rival["published"]["differences"]["auroc"], 0) < 0:
        grade = f"worse than {rival['name']}"
    return (
        f"{stays}, {name} gave a patient who died a higher risk than one who survived "
        f"{100 * value:.0f} times in 100, which is {grade} (AUROC {with_limits(auroc)})."
    )


def _calibration(results: Assessment) -> str:
    metrics = results["metrics"]
    judged = [metrics["observed_expected"], metrics["calibration_slope"]]
    if faults := calibration_faults(results):
        verb = "seem" if few_deaths_notice(results) else "are"
        verdict = f"its risks {verb} {' and '.join(faults)}"
    elif all(_TOLERABLE[0] < low < high < _TOLERABLE[1] for low, high in map(bounds, judged)):
        uneven = " overall, with slight miscalibration in places" if _lack_of_fit(results) else ""
        verdict = f"its risks are well calibrated{uneven}"
    else:
        verdict = "there is too little data to say that its risks are well calibrated"
    ratio, slope = (number(metric["estimate"], ".2f") for metric in judged)
    return (
        f"It expected {counted(round(results['expected_deaths']), 'death')} against "
        f"{results['deaths']:,} observed, and {verdict} (observed/expected {ratio}, slope {slope})."
    )


def _fault(metric: Estimate, below: str, above: str) -> str | None:
    degree = "slightly " if abs(point(metric) - 1) < _SLIGHT else ""
    return {-1: degree + below, 0: None, 1: degree + above}[side(metric, 1)]


def side(metric: Estimate, reference: float) -> int:
    """1 if the whole interval is above the reference, -1 if it is below, and otherwise 0."""
    low, high = metric["low"], metric["high"]
    return 0 if low is None or high is None else (low > reference) - (high < reference)


def _alerts(results: ValidationResults) -> str:
    threshold = results["threshold"] or _EXAMPLE_THRESHOLD
    row = next(row for row in results["thresholds"] if row["threshold"] == threshold)
    start = f"An alert from a risk of {number(threshold, '.1%' if row['own'] else '.0%')}"
    start += "" if row["own"] else ", for example,"
    if row["precision"]["estimate"] is None:
        return f"{start} would not have been raised for anyone."
    caught, right = (number(point(m), ".0%") for m in (row["sensitivity"], row["precision"]))
    return (
        f"{start} would flag {row['alerts_per_100']:.0f} patients in 100 and catch {caught} of "
        f"the deaths; {right} of those flagged died."
    )


def held_out_stays(scheme: Scheme, stays: int) -> str:
    """The start of a sentence that names the validation scheme."""
    return {
        "folds": f"In cross-validation on {stays:,} stays",
        "bootstrap": f"On {stays:,} stays, after correction for optimism",
        "temporal": f"Trained on earlier stays and tested on the latest {stays:,}",
        "site": f"On {stays:,} stays, with each site left out of training in turn",
    }[scheme["split"]]
