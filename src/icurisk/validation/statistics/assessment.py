"""Discrimination, calibration and net benefit of one set of risks."""

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.validation.performance import performance
from icurisk.validation.statistics.calibration import HosmerLemeshow, hosmer_lemeshow
from icurisk.validation.statistics.metrics import Metrics, event2
from icurisk.validation.statistics.ranking import Curves, Ranking
from icurisk.validation.statistics.smooth_calibration import CalibrationCurve, calibration_curve
from icurisk.validation.statistics.thresholds import (
    DecisionCurve,
    ThresholdRow,
    decision_curve,
    threshold_table,
)

_HISTOGRAM_BINS = 50


class Discrimination(Curves):
    """What a score without risks can also have."""

    metrics: Metrics


class Assessment(Discrimination):
    stays: int
    deaths: int
    expected_deaths: float
    repeated_patients: bool
    event2: float | None
    hosmer_lemeshow: HosmerLemeshow
    calibration_curve: CalibrationCurve | None
    risk_histogram: list[float]
    thresholds: list[ThresholdRow]
    decision_curve: DecisionCurve


def assess(
    died: Ints,
    risks: Floats,
    patients: Ints | None = None,
    predicted: Bools | None = None,
    fitted: bool = False,
    threshold: float | None = None,
) -> Assessment:
    """Metrics, curves and tables. `fitted` says that these outcomes were used to fit the risks.

    `threshold` is the one behind `predicted`. Of several repeats, the first gives the ROC
    and precision-recall curves and the Hosmer-Lemeshow test, and all else is their mean.
    """
    repeats = np.atleast_2d(risks)
    rankings = [Ranking(died, repeat) for repeat in repeats]
    scores = [event2(died, repeat) for repeat in repeats]
    histogram = np.histogram(repeats, _HISTOGRAM_BINS, (0, 1))[0] / repeats.size
    return {
        "stays": len(died),
        "deaths": int(died.sum()),
        "expected_deaths": float(repeats.sum() / len(repeats)),
        "repeated_patients": patients is not None and len(np.unique(patients)) < len(died),
        "metrics": performance(died, repeats, patients, predicted),
        "event2": None if None in scores else float(np.mean(np.array(scores))),
        "hosmer_lemeshow": hosmer_lemeshow(died, repeats[0], patients, fitted=fitted),
        "calibration_curve": calibration_curve(died, repeats, patients),
        "risk_histogram": histogram.round(6).tolist(),
        "thresholds": threshold_table(died, repeats, patients, threshold, predicted),
        "decision_curve": decision_curve(died, rankings),
        **rankings[0].curves(),
    }


def repeated_patients(data: Dataset) -> Ints | None:
    """Each stay's patient, or None where no patient has two stays, which is faster."""
    return data.patients if data.patients.max(initial=-1) + 1 < len(data.patients) else None


def outcomes_of(data: Dataset, rows: Ints) -> tuple[Ints, Ints | None]:
    """`died` and `patients` for these rows of the dataset."""
    return data.died[rows], patients_among(repeated_patients(data), rows)


def patients_among(patients: Ints | None, rows: Ints) -> Ints | None:
    return None if patients is None else patients[rows]
