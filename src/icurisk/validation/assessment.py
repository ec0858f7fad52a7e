"""Everything that can be said of one set of risks from the outcomes alone, as plain data."""

from typing import Any

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.validation.calibration import hosmer_lemeshow
from icurisk.validation.metrics import event2
from icurisk.validation.performance import performance
from icurisk.validation.ranking import Ranking
from icurisk.validation.smooth_calibration import calibration_curve
from icurisk.validation.thresholds import decision_curve, threshold_table

_HISTOGRAM_BINS = 50


def assess(
    died: Ints,
    risks: Floats,
    patients: Ints | None = None,
    predicted: Bools | None = None,
    fitted: bool = False,
    threshold: float | None = None,
) -> dict[str, Any]:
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
    """Each stay's patient, or None where nobody came back, which saves summing by patient."""
    return data.patients if data.stays["patient_id"].is_duplicated().any() else None


def patients_among(patients: Ints | None, rows: Ints) -> Ints | None:
    return None if patients is None else patients[rows]
