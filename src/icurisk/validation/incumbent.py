"""A paired comparison with the score in use today, as it stands and refitted to local outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError, listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.spec import Spec
from icurisk.validation.assessment import assess, patients_among, repeated_patients
from icurisk.validation.calibration import logit_of
from icurisk.validation.logistic import fit_logistic
from icurisk.validation.performance import comparable, differences, intervals
from icurisk.validation.ranking import Ranking
from icurisk.validation.risk_column import numeric_column
from icurisk.validation.splits import Split

_FIRST_DAY = 24
_MOST_ITEMS_LACKING = 5


@dataclass(frozen=True)
class Incumbent:
    """At least one of `scores` and `risks`, for each stay of a dataset. NaN is unknown."""

    name: str
    scores: Floats | None
    risks: Floats | None
    remarks: tuple[str, ...] = ()

    @property
    def values(self) -> Floats:
        values = self.risks if self.scores is None else self.scores
        assert values is not None
        return values


def find_incumbent(data: Dataset, spec: Spec) -> Incumbent | None:
    """What `--incumbent` names. A column holds risks if it stays within 0 to 1, else a score."""
    if spec.incumbent is None:
        return None
    if spec.incumbent == "saps2":
        return _saps2(data, spec)
    values = numeric_column(data, spec.incumbent)
    _refuse_missing_code(values, f"{data.cohort.name}, column '{spec.incumbent}'")
    if np.nanmin(values) >= 0 and np.nanmax(values) <= 1:
        return Incumbent(spec.incumbent, None, values)
    remark = (
        f"'{spec.incumbent}' runs from {np.nanmin(values):g} to {np.nanmax(values):g}, so it is "
        "taken for a score, which gives risks only once it is recalibrated."
    )
    return Incumbent(spec.incumbent, values, None, (remark,))


def _refuse_missing_code(values: Floats, place: str) -> None:
    """A lone -1, or a lone 999 among risks, would pass for a score and handicap the incumbent."""
    distinct = np.unique(values[np.isfinite(values)])
    negative, large = distinct[distinct < 0], distinct[distinct > 1]
    among_risks = ((distinct > 0) & (distinct < 1)).any()
    for code in (negative, large if among_risks else large[:0]):
        if len(code) == 1:
            raise InputError(
                f"{place}: {code[0]:g} looks like a code for missing. Leave those cells empty; "
                "if it is a true score, add a constant to the whole column."
            )


def _saps2(data: Dataset, spec: Spec) -> Incumbent:
    from icurisk.feature_sets.scoring import score_cohort

    # The score is defined on the first day, whatever window the model has.
    scored = score_cohort("saps2", data.cohort, spec.updated(hours=None))
    if len(scored.partial) > _MOST_ITEMS_LACKING:
        raise InputError(
            f"{data.cohort.name} lacks too much of SAPS II to compare with it "
            f"({listing(scored.partial)}). Map those columns, or give the score with --score COL."
        )
    scores, risks = (
        scored.table[name].cast(pl.Float64).to_numpy()[data.rows] for name in ("score", "risk")
    )
    name, remarks = "partial SAPS II" if scored.partial else "SAPS II", list(scored.remarks)
    if data.cohort.layout != "table" and data.hours > _FIRST_DAY:
        remarks.append(f"SAPS II sees {_FIRST_DAY} hours of a stay, against up to {data.hours:g}.")
    if scored.no_risk:
        return Incumbent(
            name, scores, None, (f"No published risks are compared: {scored.no_risk}.", *remarks)
        )
    return Incumbent(name, np.where(np.isnan(risks), np.nan, scores), risks, tuple(remarks))


def against_incumbent(
    incumbent: Incumbent, data: Dataset, splits: Sequence[Split], rows: Ints, risks: Floats
) -> dict[str, Any]:
    """Compare `risks`, which belong to `rows`, on the stays that the incumbent covers.

    The incumbent is recalibrated on each split's training stays and judged on its test stays.
    """
    known = np.isfinite(incumbent.values[rows])
    both, ours = rows[known], np.atleast_2d(risks)[:, known]
    died, patients = data.died[both], patients_among(repeated_patients(data), both)
    if died.sum() in (0, len(died)):
        raise InputError(
            f"{data.cohort.name}: the {len(died):,} stays that have '{incumbent.name}' hold "
            f"{died.sum():,} deaths; deaths and survivors are both needed to compare with it."
        )
    our_statistics = comparable(died, ours)

    def rival(theirs: Floats) -> dict[str, Any]:
        gaps = differences(our_statistics, comparable(died, theirs), patients)
        return assess(died, theirs, patients) | {"differences": gaps}

    if incumbent.risks is None:
        ranking = Ranking(died, incumbent.values[both])
        ranks = {"auroc": ranking.auroc(), "auprc": ranking.auprc()}
        published = ranking.curves() | {
            "metrics": intervals(ranks, patients),
            "differences": differences(our_statistics, ranks, patients),
        }
    else:
        published = rival(incumbent.risks[both])
    refitted = _recalibrated(incumbent, data.died, splits)
    return {
        "name": incumbent.name,
        "gives_risks": incumbent.risks is not None,
        "recalibrated_on": "risk" if incumbent.scores is None else "score",
        "remarks": list(incumbent.remarks),
        "missing": int((~known).sum()),
        "ours": assess(died, ours, patients),
        "published": published,
        "recalibrated": None if refitted is None else rival(refitted[:, both]),
    }


def _recalibrated(incumbent: Incumbent, died: Ints, splits: Sequence[Split]) -> Floats | None:
    """Repeats by stays, or None if some split's training stays cannot carry the fit."""
    if not splits:
        return None
    values = incumbent.values
    known = np.isfinite(values)
    if incumbent.scores is None:
        terms = [logit_of(values)]
    elif np.nanmin(values) >= 0 and len(np.unique(values[known])) > 2:
        # The form of SAPS II's own equation, and of Papoila et al.'s customisation.
        terms = [values, np.log1p(values)]
    else:
        terms = [values]
    design = np.column_stack([np.ones(len(values)), *terms])
    risks = np.full((splits[-1].repeat + 1, len(values)), np.nan)
    for split in splits:
        train = split.train[known[split.train]]
        coefficients = fit_logistic(design[train], died[train])
        if coefficients is None:
            return None
        risks[split.repeat, split.test] = expit(design[split.test] @ coefficients)
    return risks
