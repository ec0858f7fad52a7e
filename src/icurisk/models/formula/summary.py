"""What a fitted formula says: its coefficients, Wald tests, odds ratios and effect curves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.equation.sums import measured
from icurisk.models.formula.design import Design, DesignColumn, level_label
from icurisk.models.formula.pooling import Pooled
from icurisk.models.gam.details import Coefficient, Curve, Interval, OddsRatios, odds_ratio_of

_CURVE_POINTS, _MOST_SETTINGS, _ROWS_TO_CENTRE = 50, 6, 1000

Hypothesis = Literal["any effect", "non-linearity", "interactions"]


class WaldTest(TypedDict):
    """`name` is a predictor, an interaction, or None for the whole model."""

    name: str | None
    of: Hypothesis
    chi_square: float | None
    df: float | None
    p: float | None


class Contrast(TypedDict):
    name: str
    contrast: str
    given: str
    """The values of the predictors that it interacts with."""
    odds_ratio: Interval


class EffectPlot(TypedDict):
    """Log odds along one predictor, with the others at their median or reference level."""

    name: str
    values: NotRequired[list[float]]
    levels: NotRequired[list[str]]
    curves: dict[str, Curve]
    """By the values of the predictors that it interacts with."""
    centred: NotRequired[Curve]
    """Its own term, less its mean in training. Only for a predictor without interactions."""


class Regression(TypedDict):
    coefficients: OddsRatios
    tests: list[WaldTest]
    contrasts: list[Contrast]
    effects: list[EffectPlot]
    typical: dict[str, str]
    imputations: int
    smooths: bool


@dataclass(frozen=True)
class Inference:
    """Held only in memory: a whole covariance can give away the row of a stay with a rare level."""

    design: Design
    pooled: Pooled
    scaling: Floats
    """Takes a row of the design matrix to the columns that were fitted."""
    shrunk: bool

    @property
    def separated(self) -> list[str]:
        flagged = zip(self.design.columns, self.pooled.separated[1:], strict=True)
        return list(dict.fromkeys(column.term for column, is_so in flagged if is_so))

    def summary(self) -> Regression:
        positions = list(self.design.ordered)
        return {
            "coefficients": self._coefficients(),
            "tests": [] if self.shrunk else list(self._tests()),
            "contrasts": [row for position in positions for row in self._contrasts(position)],
            "effects": [self._effect(position) for position in positions],
            "typical": {self._name(p): self._label(p, self._typical(p)) for p in positions},
            "imputations": self.pooled.fits if self.pooled.fits > 1 else 0,
            "smooths": bool(self.design.smooths),
        }

    def _coefficients(self) -> OddsRatios:
        found = self.pooled.contrasts(self.scaling.T).T.tolist()
        rows: list[Coefficient] = []
        for index, column in enumerate(self.design.columns, 1):
            if column.role == "smooth":
                continue
            estimate, error, low, high, p = found[index]
            known, separated = not self.pooled.aliased[index], bool(self.pooled.separated[index])
            contrast = " × ".join(part.label for part in column.parts)
            (position, *others) = self.design.inputs_of(column)
            if not others and column.role == "plain" and position in self.design.levels:
                contrast += f" against {self._label(position, self._typical(position))}"
            rows.append(
                {
                    "name": column.term,
                    "contrast": contrast,
                    "separated": separated,
                    "coefficient": estimate if known else None,
                    "error": error if known else None,
                    "odds_ratio": odds_ratio_of(estimate, low, high) if known else None,
                    "p": p if known and not (separated or self.shrunk) else None,
                }
            )
        return {
            "intercept": found[0][0],
            "intercept_error": found[0][1],
            "shrunk": self.shrunk,
            "separated": self.separated,
            "terms": rows,
        }

    def _tests(self) -> Iterator[WaldTest]:
        """The rows of `anova` in R's rms. A predictor's tests take in all its interactions."""
        design = self.design
        every = {i: c for i, c in enumerate(design.columns, 1) if c.role != "missing"}
        curved = {i for i, c in every.items() if design.inputs_of(c, curved=True)}
        joint = {i for i, c in every.items() if len(c.parts) > 1}
        # Each level's own effect is no test of a difference between the levels.
        nested = {i for i, c in every.items() if c.nested}
        groups: list[tuple[str | None, set[int], set[int], set[int]]] = []
        for position in design.ordered:
            own, bent = (
                {i for i, c in every.items() if position in design.inputs_of(c, only_curved)}
                for only_curved in (False, True)
            )
            if not own & nested:
                groups.append((self._name(position), own, bent, own & joint))
            elif position not in design.levels:
                groups.append((self._name(position), own, bent, set()))
        for term in dict.fromkeys(every[i].term for i in sorted(joint)):
            own = {i for i in joint if every[i].term == term}
            groups.append((term, own, own & curved, set()))
        groups.append((None, set(every), curved, set() if nested else joint))
        hypotheses: tuple[Hypothesis, ...] = ("any effect", "non-linearity", "interactions")
        for name, *sets in groups:
            for hypothesis, chosen in zip(hypotheses, sets, strict=True):
                if chosen:
                    yield self._test(name, hypothesis, {i: every[i] for i in sorted(chosen)})

    def _test(self, name: str | None, of: Hypothesis, columns: dict[int, DesignColumn]) -> WaldTest:
        kept = np.array([i for i in columns if not self.pooled.aliased[i]], dtype=int)
        if len(kept) == 0 or self.pooled.separated[kept].any():
            return {"name": name, "of": of, "chi_square": None, "df": None, "p": None}
        smooth = any(column.role == "smooth" for column in columns.values())
        chi_square, df, p = self.pooled.test(kept, smooth)
        return {"name": name, "of": of, "chi_square": chi_square, "df": float(df), "p": p}

    def _contrasts(self, position: int) -> Iterator[Contrast]:
        first, *others = self.design.levels.get(position) or self._quartiles(position)
        for given, setting in self._settings(position).items():
            rows = self._rows(position, [first, *others], setting)
            found = self.pooled.contrasts(rows[1:] - rows[0]).T.tolist()
            for other, (estimate, _, low, high, _) in zip(others, found, strict=True):
                yield {
                    "name": self._name(position),
                    "contrast": " against ".join(self._label(position, v) for v in (other, first)),
                    "given": given,
                    "odds_ratio": odds_ratio_of(estimate, low, high),
                }

    def _effect(self, position: int) -> EffectPlot:
        plot: EffectPlot = {"name": self._name(position), "curves": {}}
        if at := self.design.levels.get(position):
            plot["levels"] = [self._label(position, code) for code in at]
        else:
            ordered = self.design.ordered[position]
            low, high = np.quantile(ordered, [0.01, 0.99])
            low, high = (low, high) if low < high else ordered[[0, -1]]
            at = plot["values"] = np.linspace(low, high, _CURVE_POINTS).tolist()
        for given, setting in self._settings(position).items():
            rows = self._rows(position, at, setting)
            plot["curves"][given] = self._curve(rows)
            if not setting:
                ordered = self.design.ordered[position]
                ranks = ordered[:: len(ordered) // _ROWS_TO_CENTRE + 1].tolist()
                plot["centred"] = self._curve(rows - self._rows(position, ranks, {}).mean(axis=0))
        return plot

    def _curve(self, rows: Floats) -> Curve:
        estimate, _, low, high, _ = self.pooled.contrasts(rows).tolist()
        return {"estimate": estimate, "low": low, "high": high}

    def _settings(self, position: int) -> dict[str, dict[int, float]]:
        """Values of the predictors that this one interacts with: one of them varies at a time."""
        joined = (self.design.inputs_of(column) for column in self.design.columns)
        partners = sorted(
            {p for inputs in joined if position in inputs for p in inputs} - {position}
        )
        usual = {partner: self._typical(partner) for partner in partners}
        settings = [usual] + [
            usual | {partner: value}
            for partner in partners
            for value in (self.design.levels.get(partner) or self._quartiles(partner))
        ]
        named = {
            ", ".join(f"{self._name(p)} {self._label(p, v)}" for p, v in each.items()): each
            for each in settings
        }
        return dict(list(named.items())[:_MOST_SETTINGS])

    def _rows(self, position: int, at: list[float], setting: dict[int, float]) -> Floats:
        values = np.zeros((len(at), len(self.design.inputs)))
        for other in self.design.ordered:
            values[:, other] = setting.get(other, self._typical(other))
        values[:, position] = at
        return (self.scaling @ self.design.matrix(measured(self.design.quantities, values))).T

    def _typical(self, position: int) -> float:
        ordered = self.design.ordered[position]
        middle = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
        return float(self.design.levels.get(position, [middle])[0])

    def _quartiles(self, position: int) -> list[float]:
        """Or, where they are equal, as for a rare flag, the lowest and highest values."""
        ordered = self.design.ordered[position]
        low, high = np.quantile(ordered, [0.25, 0.75]).tolist()
        return [low, high] if low < high else np.unique(ordered[[0, -1]]).tolist()

    def _name(self, position: int) -> str:
        return self.design.inputs[position].name

    def _label(self, position: int, value: float) -> str:
        is_level = position in self.design.levels
        return (
            level_label(self.design.inputs[position], value)
            if is_level
            else f"{float(f'{value:.4g}'):g}"
        )
