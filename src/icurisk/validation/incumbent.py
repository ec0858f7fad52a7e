"""A paired comparison with the score in use today, as published and recalibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict, final

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError, listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.spec import ReadingOptions
from icurisk.validation.assessment import Assessment, Discrimination, assess, outcomes_of
from icurisk.validation.calibration import logit_of
from icurisk.validation.logistic import fit_logistic
from icurisk.validation.performance import (
    Differences,
    Statistics,
    comparison_statistics,
    differences,
    intervals,
)
from icurisk.validation.ranking import Ranking
from icurisk.validation.risk_column import numeric_column
from icurisk.validation.splits import Split

_FIRST_DAY = 24
_MAX_MISSING_ITEMS = 5


@final
class ScoreComparator(Discrimination):
    differences: Differences
    """The validated risks minus the incumbent."""


class RiskComparator(Assessment):
    differences: Differences


class IncumbentResults(TypedDict):
    name: str
    gives_risks: bool
    recalibrated_on: Literal["risk", "score"]
    remarks: list[str]
    missing: int
    ours: Assessment
    published: RiskComparator | ScoreComparator
    recalibrated: RiskComparator | None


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


def find_incumbent(data: Dataset, spec: ReadingOptions) -> Incumbent | None:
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
        "treated as a score, which gives risks only once it is recalibrated."
    )
    return Incumbent(spec.incumbent, values, None, (remark,))


def _refuse_missing_code(values: Floats, place: str) -> None:
    """A single -1, or a 999 among risks, would be read as a score and bias the comparison."""
    distinct = np.unique(values[np.isfinite(values)])
    negative, large = distinct[distinct < 0], distinct[distinct > 1]
    among_risks = ((distinct > 0) & (distinct < 1)).any()
    for code in (negative, large if among_risks else large[:0]):
        if len(code) == 1:
            raise InputError(
                f"{place}: {code[0]:g} looks like a missing-value code. Leave those cells blank; "
                "if it is a true score, add a constant to the whole column."
            )


def _saps2(data: Dataset, spec: ReadingOptions) -> Incumbent:
    from icurisk.feature_sets.scoring import score_cohort

    # The score is defined on the first day, whatever window the model has.
    scored = score_cohort("saps2", data.cohort, spec.updated(hours=None))
    if len(scored.partial) > _MAX_MISSING_ITEMS:
        raise InputError(
            f"{data.cohort.name} lacks too much of SAPS II to compare with it "
            f"({listing(scored.partial)}). Map those columns, or give the score with --score COL."
        )
    scores, risks = (
        scored.table[name].cast(pl.Float64).to_numpy()[data.rows] for name in ("score", "risk")
    )
    name, remarks = "partial SAPS II" if scored.partial else "SAPS II", list(scored.remarks)
    if data.cohort.source.time_series and data.hours > _FIRST_DAY:
        remarks.append(f"SAPS II sees {_FIRST_DAY} hours of a stay, against up to {data.hours:g}.")
    if scored.no_risk:
        return Incumbent(
            name, scores, None, (f"No published risks are compared: {scored.no_risk}.", *remarks)
        )
    return Incumbent(name, np.where(np.isnan(risks), np.nan, scores), risks, tuple(remarks))


def against_incumbent(
    incumbent: Incumbent, data: Dataset, splits: Sequence[Split], rows: Ints, risks: Floats
) -> IncumbentResults:
    """Compare `risks`, which belong to `rows`, on the stays that the incumbent covers.

    The incumbent is recalibrated on each split's training stays and scored on its test stays.
    """
    known = np.isfinite(incumbent.values[rows])
    both, ours = rows[known], np.atleast_2d(risks)[:, known]
    died, patients = outcomes_of(data, both)
    if died.sum() in (0, len(died)):
        raise InputError(
            f"{data.cohort.name}: the {len(died):,} stays that have '{incumbent.name}' include "
            f"{died.sum():,} deaths; deaths and survivors are both needed to compare with it."
        )
    our_statistics = comparison_statistics(died, ours)

    def comparator(theirs: Floats) -> RiskComparator:
        gaps = differences(our_statistics, comparison_statistics(died, theirs), patients)
        return {**assess(died, theirs, patients), "differences": gaps}

    published: RiskComparator | ScoreComparator
    if incumbent.risks is None:
        ranking = Ranking(died, incumbent.values[both])
        ranks: Statistics = {"auroc": ranking.auroc(), "auprc": ranking.auprc()}
        published = ScoreComparator(
            **ranking.curves(),
            metrics=intervals(ranks, patients),
            differences=differences(our_statistics, ranks, patients),
        )
    else:
        published = comparator(incumbent.risks[both])
    refitted = _recalibrated(incumbent, data.died, splits)
    return {
        "name": incumbent.name,
        "gives_risks": incumbent.risks is not None,
        "recalibrated_on": "risk" if incumbent.scores is None else "score",
        "remarks": list(incumbent.remarks),
        "missing": int((~known).sum()),
        "ours": assess(died, ours, patients),
        "published": published,
        "recalibrated": None if refitted is None else comparator(refitted[:, both]),
    }


def _recalibrated(incumbent: Incumbent, died: Ints, splits: Sequence[Split]) -> Floats | None:
    """Repeats by stays, or None if the fit fails on some split's training stays."""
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
