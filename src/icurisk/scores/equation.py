"""A score's equation for the risk of death."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from icurisk.arrays import Bools, Floats
from icurisk.clinical.dictionary import dictionary
from icurisk.scores.measurements import Measurements


@dataclass(frozen=True)
class Term:
    """Adds times × value, and coefficient × max(value − knot, 0)³ for each knot of a spline."""

    label: str
    times: float = 0.0
    knots: tuple[tuple[float, float], ...] = ()
    """Each is a knot and its coefficient."""
    weights: dict[str, float] = field(default_factory=dict)
    """In place of those, what each level of a category adds."""
    no_risk: dict[str, str] = field(default_factory=dict)
    """The levels for which the equation does not hold, each with the reason."""
    reading: Literal["lowest", "highest"] = "highest"
    if_missing: float | None = None
    """The value that stands in for a missing one. Without this, such a stay has no risk."""
    when: str | None = None
    """A yes-or-no variable. The term counts only where it is yes."""
    unless: tuple[str, ...] = ()
    """Yes-or-no variables. The term does not count where one is yes."""

    @property
    def is_always_needed(self) -> bool:
        return self.if_missing is None and self.when is None

    def logit(self, name: str, values: Floats, found: Measurements) -> Floats:
        """NaN where the term is unknown."""
        if self.weights:
            weights = [self.weights.get(level, np.nan) for level in dictionary()[name].levels]
            return np.array([*weights, np.nan]).take(np.nan_to_num(values, nan=-1).astype(int))
        if self.if_missing is not None:
            values = np.nan_to_num(values, nan=self.if_missing)
        cubes = (weight * np.maximum(values - knot, 0) ** 3 for knot, weight in self.knots)
        counts = np.full(found.stays, True) if self.when is None else found.is_yes(self.when)
        for flag in self.unless:
            counts &= ~found.is_yes(flag)
        return np.where(counts, sum(cubes, self.times * values), 0)


@dataclass(frozen=True)
class Equation:
    """Log odds of death: intercept + per_point × S + per_log_point × ln(S + log_offset) + terms."""

    intercept: float
    per_point: float = 0.0
    per_log_point: float = 0.0
    log_offset: float = 1.0
    terms: dict[str, Term] = field(default_factory=dict)
    """By variable or subtotal. The term `score` reads the score itself."""

    def logit(self, score: Floats) -> Floats:
        """Without the terms."""
        # Without this term, a score may be too far below zero to have a logarithm.
        with np.errstate(invalid="ignore"):
            log = np.log1p(score + (self.log_offset - 1)) if self.per_log_point else 0.0
        return self.intercept + self.per_point * score + self.per_log_point * log

    def variables(self) -> set[str]:
        named = ((name, term.when, *term.unless) for name, term in self.terms.items())
        return {name for names in named for name in names if name}

    def absent_terms(self, totals: Mapping[str, Floats], found: Measurements) -> list[str]:
        """The labels of the terms that the source lacks for everyone."""
        return [
            term.label
            for name, term in self.terms.items()
            if term.is_always_needed and name not in totals and not found.holds(name)
        ]

    def sum_of_terms(
        self, totals: Mapping[str, Floats], found: Measurements
    ) -> tuple[Floats, dict[str, Bools]]:
        """The terms' log odds for each stay, and marks by reason for the stays that have none."""
        logit, refused, unknown = np.zeros(found.stays), {}, {}
        for name, term in self.terms.items():
            extreme = found.lowest if term.reading == "lowest" else found.highest
            values = totals[name] if name in totals else extreme(name)
            added = term.logit(name, values, found)
            logit = logit + added
            for level, reason in term.no_risk.items():
                refused[reason] = values == list(dictionary()[name].levels).index(level)
            unknown[f"the equation needs {term.label}"] = np.isnan(added)
        return logit, refused | unknown
