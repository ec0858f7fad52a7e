"""A paired comparison with the score in use today, as published and recalibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict, final

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.headers import in_percent
from icurisk.errors import InputError, listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.scoring import score_cohort, why_totals_give_no_risk
from icurisk.feature_sets.unknown_codes import code_for_unknown
from icurisk.scores.catalogue import score_in_header, score_names
from icurisk.scores.points_table import points_table, same_points
from icurisk.spec import ReadingOptions
from icurisk.validation.direction import direction_of
from icurisk.validation.local_equation import cross_fitted_risks, ranked_by
from icurisk.validation.performance import (
    Differences,
    Statistics,
    comparison_statistics,
    differences,
    intervals,
)
from icurisk.validation.risk_column import numeric_column
from icurisk.validation.splits import Split
from icurisk.validation.statistics.assessment import Assessment, Discrimination, assess, outcomes_of
from icurisk.validation.statistics.calibration import logit_of
from icurisk.validation.statistics.ranking import Ranking

_MAX_LACKING_SHARE = 1 / 3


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
    turned_round: bool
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
    direction: int = 1
    """-1 for a column that falls as mortality rises. Its `risks` are already turned round."""

    @property
    def values(self) -> Floats:
        values = self.risks if self.scores is None else self.scores
        assert values is not None
        return values


def find_incumbent(data: Dataset, spec: ReadingOptions) -> Incumbent | None:
    """What `--incumbent` names. A column holds risks if it stays within 0 to 1, else a score."""
    if spec.incumbent is None:
        return None
    if _is_a_score(spec.incumbent, data):
        return _severity_score(spec.incumbent, data, spec)
    values = numeric_column(data, spec.incumbent)
    name = spec.incumbent
    refuse_missing_code(values, f"{data.cohort.name}, column '{name}'")
    low, high, direction = np.nanmin(values), np.nanmax(values), direction_of(data.died, values)
    # Beside --risk, the unit is that column's.
    stated = spec.risk_unit if spec.risk is None else None
    top = 100 if high > 1 and in_percent(name, stated) else 1
    if low >= 0 and high <= top:
        risks = values / top if direction > 0 else 1 - values / top
        return Incumbent(name, None, risks, direction=direction)
    remark = (
        f"'{name}' runs from {low:g} to {high:g}, so it is treated as a score, which gives risks "
        "only once it is recalibrated."
    )
    return Incumbent(name, values, None, (remark,), direction)


def refuse_missing_code(values: Floats, place: str) -> None:
    """A single -1, or a 999 far from the other values, would be read as a score."""
    distinct = np.unique(values[np.isfinite(values)])
    negative, large = distinct[distinct < 0], distinct[distinct > 1]
    among_risks = ((distinct > 0) & (distinct < 1)).any()
    apart = code_for_unknown(pl.Series(distinct), np.empty(0))
    for code in (list(negative), list(large) if among_risks else [], [apart] if apart else []):
        if len(code) == 1:
            raise InputError(
                f"{place}: {code[0]:g} looks like a missing-value code. Give --missing "
                f"{code[0]:g}; if it is a true score, add a constant to the whole column."
            )


def _is_a_score(name: str, data: Dataset) -> bool:
    """A column of the score's name stands alone, unless it holds totals that have an equation."""
    if name not in score_names():
        return False
    if name not in data.cohort.columns:
        return True
    totals = data.cohort.columns[name].drop_nulls()
    whole = totals.dtype.is_numeric() and (totals % 1 == 0).all() and (totals > 1).any()
    return whole and why_totals_give_no_risk(points_table(name)) is None


def _severity_score(score: str, data: Dataset, spec: ReadingOptions) -> Incumbent:
    table, own = points_table(score), data.feature_set.score
    if score in data.cohort.columns:
        spec = spec.updated(score=score)
    elif own and not same_points(own, score) and not score_in_header(spec.score or ""):
        spec = spec.updated(score=None)  # That column is the model's.
    # The score is defined on its own window, whatever window the model has.
    scored = score_cohort(score, data.cohort, spec.updated(hours=None))
    if len(scored.partial) > _MAX_LACKING_SHARE * len(table.items):
        raise InputError(
            f"{data.cohort.name} lacks too much of {table.title} to compare with it "
            f"({listing(scored.partial)}). Map those columns, or give the score with --score COL."
        )
    scores, risks = (
        scored.table[name].cast(pl.Float64).to_numpy()[data.rows] for name in ("score", "risk")
    )
    name, remarks = "partial " * bool(scored.partial) + table.title, list(scored.remarks)
    if data.cohort.source.time_series and data.hours != (end := table.window[1]):
        remarks.append(
            f"{table.title} sees {end:g} hour{'s' * (end != 1)} of a stay, against up to "
            f"{data.hours:g}."
        )
    if scored.no_risk:
        return Incumbent(
            name, scores, None, (f"No published risks are compared: {scored.no_risk}.", *remarks)
        )
    # Where other terms add to the score, it is the risk that ranks the stays.
    ranks = why_totals_give_no_risk(table) is None
    scores = np.where(np.isnan(risks), np.nan, scores)
    return Incumbent(name, scores if ranks else None, risks, tuple(remarks))


def against_incumbent(
    incumbent: Incumbent,
    data: Dataset,
    splits: Sequence[Split],
    rows: Ints,
    risks: Floats,
    ranks: Floats | None = None,
) -> IncumbentResults:
    """Compare `risks`, which belong to `rows`, on the stays that the incumbent covers.

    The incumbent is recalibrated on each split's training stays and scored on its test stays.
    `ranks` is the score behind `risks`, if an equation made them.
    """
    known = np.isfinite(incumbent.values[rows])
    both, ours = rows[known], np.atleast_2d(risks)[:, known]
    died, patients = outcomes_of(data, both)
    if died.sum() in (0, len(died)):
        raise InputError(
            f"{data.cohort.name}: the {len(died):,} stays that have '{incumbent.name}' include "
            f"{died.sum():,} deaths; deaths and survivors are both needed to compare with it."
        )
    our_statistics, our_assessment = comparison_statistics(died, ours), assess(died, ours, patients)
    if ranks is not None:
        our_statistics |= _rank_statistics(Ranking(died, ranks[known]))
        our_assessment = ranked_by(our_assessment, died, ranks[known], patients)
    direction = 1 if incumbent.scores is None else incumbent.direction
    order = direction * incumbent.values[both]
    ranking = Ranking(died, order)
    their_ranks = _rank_statistics(ranking)

    def comparator(theirs: Floats, order: Floats = order) -> RiskComparator:
        found, statistics = assess(died, theirs, patients), comparison_statistics(died, theirs)
        found = ranked_by(found, died, order, patients)
        gaps = differences(
            our_statistics, statistics | _rank_statistics(Ranking(died, order)), patients
        )
        return {**found, "differences": gaps}

    published: RiskComparator | ScoreComparator
    if incumbent.risks is None:
        published = ScoreComparator(
            **ranking.curves(),
            metrics=intervals(their_ranks, patients),
            differences=differences(our_statistics, their_ranks, patients),
        )
    else:
        published = comparator(incumbent.risks[both], incumbent.risks[both])
    is_score = incumbent.scores is not None
    values = incumbent.values if is_score else logit_of(incumbent.values)
    refitted = cross_fitted_risks(values, data.died, splits, direction, curved=is_score)
    return {
        "name": incumbent.name,
        "gives_risks": incumbent.risks is not None,
        "recalibrated_on": "risk" if incumbent.scores is None else "score",
        "remarks": list(incumbent.remarks),
        "turned_round": incumbent.direction < 0,
        "missing": int((~known).sum()),
        "ours": our_assessment,
        "published": published,
        "recalibrated": None if refitted is None else comparator(refitted[:, both]),
    }


def _rank_statistics(ranking: Ranking) -> Statistics:
    return {"auroc": ranking.auroc(), "auprc": ranking.auprc()}
