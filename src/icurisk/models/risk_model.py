"""`RiskModel`: everything needed to turn a cohort into calibrated risks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit

from icurisk.arrays import Floats
from icurisk.clinical.other_units import converted
from icurisk.errors import UsageError
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.dataset import Dataset, build_dataset
from icurisk.feature_sets.unknown_codes import refuse_codes_for_unknown
from icurisk.files import PathLike
from icurisk.models.blend import Blend
from icurisk.models.checks.profile import Profile
from icurisk.models.equation.limits import within_limits
from icurisk.models.history import RecalibrationRecord, TableOptions, TrainingRecord, shift_at
from icurisk.models.hourly_blend import HourlyBlend
from icurisk.models.moments import FIRST_HOUR, without_unfilled
from icurisk.models.recipes.recipe import Method
from icurisk.models.seen import SeenRows
from icurisk.models.term_tables import coefficient_frame, partial_function_frame
from icurisk.sources.cohort import Cohort
from icurisk.sources.names import named
from icurisk.sources.reading import Data, is_database
from icurisk.spec import ReadingOptions, Remembered, load_spec
from icurisk.stored import stored
lazy from icurisk.models.prediction import predict_frame


@stored("risk_model")
@dataclass(frozen=True, repr=False)
class RiskModel:
    """A trained model. Every function that takes a model file also takes one of these.

    `train` and `recalibrate` give one as their result's `model`, and `load_model` reads one.

    Attributes
    ----------
    method : Method
        The model's name, settings and description, as they were when it was trained.
    feature_set : str
        The name of the feature set that computes its columns.
    hours : float
        The hour of a finished stay's risk, counted from ICU admission. Not used for a table.
    columns : tuple of Column
        The columns of its feature matrix.
    inputs : tuple of str
        The event variables that it reads.
    reading : dict
        The options with which its training table was read. New tables are read with them too.
    blend : Blend
        The fitted base learners, their weights and the calibration.
    threshold : float
        A risk at or above this is a predicted death.
    training : dict
        Counts of the training data (`stays`, `deaths`, `excluded` and others), and the seed.
    profile : Profile
        Summaries of the training data, with which new data is compared.
    seen : SeenRows
        Recognises a training stay without holding it.
    recalibrations : tuple of dict
        The `intercept`, `slope` and counts of each recalibration, oldest first.

    Examples
    --------
    >>> import icurisk
    >>> _ = icurisk.simulate(stays=500, layout="table", out="simulated")
    >>> model = icurisk.train(
    ...     "simulated/registry.csv", model="logistic", outcome="died", predictors=["Age", "GCS"]
    ... ).model
    >>> model
    RiskModel('logistic', trained on 500 stays of 'registry.csv')
    >>> [column.name for column in model.columns]
    ['Age', 'GCS']
    """

    method: Method
    feature_set: str
    hours: float
    columns: tuple[Column, ...]
    inputs: tuple[str, ...]
    reading: TableOptions
    blend: Blend | HourlyBlend
    threshold: float
    training: TrainingRecord
    profile: Profile
    seen: SeenRows
    recalibrations: tuple[RecalibrationRecord, ...] = ()

    def __repr__(self) -> str:
        return (
            f"RiskModel({self.name!r}, trained on {self.training['stays']:,} stays of "
            f"{self.training['source']!r})"
        )

    @property
    def name(self) -> str:
        """The name that `model=` had in training, such as "gam"."""
        return self.method.name

    @property
    def settings(self) -> dict[str, object]:
        """The settings of training, defaults included."""
        return self.method.settings

    @property
    def score(self) -> str | None:
        """The severity score whose total it turns into a risk, such as "saps3"."""
        return FEATURE_SETS[self.feature_set].score

    @property
    def learnt(self) -> bool:
        """False for a published equation, whose risks do not depend on the training stays."""
        return self.method.learnt

    @property
    def outcome(self) -> str:
        """What its risks are of: the outcome of training, or of the last recalibration."""
        return (self.training, *self.recalibrations)[-1]["outcome"]

    @property
    def any_hour(self) -> bool:
        """Whether it gives a risk at every hour up to `last_hour`, and not at `hours` alone."""
        return isinstance(self.blend, HourlyBlend)

    @property
    def last_hour(self) -> float:
        """The latest hour at which it gives a risk; infinite if its window moves on with time."""
        return self.blend.last_hour if isinstance(self.blend, HourlyBlend) else self.hours

    def threshold_at(self, hours: Floats) -> Floats:
        """The threshold at each of these hours. At the model's own `hours`, it is `threshold`."""
        if not isinstance(self.blend, HourlyBlend):
            return np.full(len(hours), self.threshold)
        trained = self.blend.threshold_at(np.append(self.hours, hours))
        moved = self._recalibrated(logit(trained), np.append(self.hours, hours))
        shifted = expit(logit(self.threshold) + moved[1:] - moved[0])
        return np.where(trained[1:] == trained[0], self.threshold, shifted)

    @property
    def known_stays(self) -> list[tuple[SeenRows, int]]:
        """The stays of training, then those of each recalibration, with their number."""
        local = [(update["seen"], update["stays"]) for update in self.recalibrations]
        return [(self.seen, self.training["stays"]), *local]

    def predict(
        self,
        data: Data,
        *,
        at: float | None = None,
        every: float | None = None,
        threshold: float | None = None,
        spec: PathLike | Mapping[str, Any] | None = None,
    ) -> Any:
        """Each stay's risk. The notes that `icurisk.predict` prints are warnings here.

        Parameters
        ----------
        data : path, frame or dict
            Anything that `icurisk.predict` reads.
        at : float, optional
            Give the risks at this hour. Default: the latest data of a stay that is going on, and
            `hours` for one that has ended.
        every : float, optional
            Give each stay a row every so many hours.
        threshold : float, optional
            Predict death from this risk up. Default: the model's own.
        spec : path or dict, optional
            Reading options, where they differ from those of training.

        Returns
        -------
        polars.DataFrame or pandas.DataFrame
            `stay_id`, `risk`, `prediction` and `note`, which says why a stay has no risk; and
            for time series the `hour`. For a pandas frame it is a pandas frame with the same
            index.

        Examples
        --------
        >>> import pandas as pd
        >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
        >>> stays = pd.read_csv("simulated/registry.csv")
        >>> model = icurisk.train(stays, outcome="died", predictors="Age,GCS", model="gam").model
        >>> model.predict(stays.loc[[7, 3]])["risk"].index.to_list()
        [7, 3]
        """

        return predict_frame(self, data, spec, at=at, every=every, threshold=threshold)

    def coefficients(self) -> pl.DataFrame:
        """The terms of a logistic regression, of a formula, or of a score's equation.

        Returns
        -------
        polars.DataFrame
            `term`, `contrast`, `coefficient`, `standard_error`, `odds_ratio` with its 95% interval
            from `low` to `high`, and `p`.

        Examples
        --------
        >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
        >>> data = "simulated/registry.csv"
        >>> model = icurisk.train(data, outcome="died", predictors="Age", model="logistic").model
        >>> model.coefficients().select("term", "contrast").rows()
        [('intercept', None), ('Age', 'per unit')]
        """
        return coefficient_frame(self)

    def partial_functions(self) -> pl.DataFrame:
        """Each term of an additive model, as its report draws it: before calibration.

        Returns
        -------
        polars.DataFrame
            `term`, its `value` or `level`, and `log_odds` with a pointwise 95% band from `low` to
            `high`. A row with neither value nor level is the effect of a missing value.

        Examples
        --------
        >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
        >>> data = "simulated/registry.csv"
        >>> model = icurisk.train(data, outcome="died", predictors="Age,sex", model="gam").model
        >>> model.partial_functions().columns
        ['term', 'value', 'level', 'log_odds', 'low', 'high']
        """
        return partial_function_frame(self)

    def reading_spec[Options: ReadingOptions](self, spec: Options, data: Data = None) -> Options:
        """The spec under which to read `data`. A table is read as the training table was."""
        if spec.hours not in (None, self.hours):
            hint = "Use --at, not --hours." if self.any_hour else "Leave --hours out."
            raise UsageError(f"This model's window is {self.hours:g} hours. {hint}")
        if spec.at is not None and spec.at != self.hours and not self.any_hour:
            raise UsageError(f"{self.one_hour_only()} Leave --at out.")
        if spec.at is not None and spec.at < FIRST_HOUR and self.any_hour:
            raise UsageError(f"--at cannot be {spec.at:g}. Risks start at hour {FIRST_HOUR:g}.")
        remembered = ReadingOptions() if is_database(data) else load_spec(**self.reading)
        if spec.outcome is not None and not named(remembered.outcome)(spec.outcome):
            # Under `survived`, 0 was a death. Under `died`, that would reverse every outcome.
            remembered = remembered.updated(outcome_name=None, died=None, survived=None)
        # What was confirmed in training says nothing about the units of new data.
        remembered = remembered.updated(confirm=None)
        optional = {
            role: name and Remembered(name) for role, name in remembered.identifiers.items()
        }
        remembered = remembered.updated(**optional)
        if is_database(data) and spec.outcome is None:
            remembered = remembered.updated(outcome_name=self.reading.get("outcome_name"))
        return spec.over(remembered).updated(hours=spec.at or self.hours)

    def one_hour_only(self) -> str:
        """Why a model that is not for `any_hour` cannot give a risk at another."""
        if self.feature_set == "table":
            return "This model was trained on a table, which has no hours."
        return (
            f"This model gives a risk only at hour {self.hours:g}. For any hour, train the "
            "default model on time series."
        )

    def dataset(
        self, cohort: Cohort, options: ReadingOptions
    ) -> tuple[Dataset, dict[int, list[str]]]:
        """The cohort as this model sees it, and notes by row. `options` are a `reading_spec`."""
        feature_set = FEATURE_SETS[self.feature_set]
        self.refuse_unsuited(cohort, options)
        cohort = self._in_training_units(cohort, options)
        built = build_dataset(cohort, feature_set, options, self.inputs, self.columns)
        if feature_set.name == "table":
            names = (column.name for column in self.columns)
            quantiles = dict(zip(names, self.profile.quantiles.T, strict=True))
            confirmed = (*self.reading.get("confirm", ()), *options.confirm)
            refuse_codes_for_unknown(cohort, options.updated(confirm=confirmed), quantiles)
        aligned, notes = without_unfilled(self, built).aligned(self.columns)
        data = within_limits(self, aligned)
        kept = np.searchsorted(aligned.rows, data.rows).tolist() if notes else []
        return data, {row: notes[before] for row, before in enumerate(kept) if before in notes}

    def refuse_unsuited(self, cohort: Cohort, options: ReadingOptions) -> None:
        """Stop at a kind of data that it cannot read, or an hour that the data cannot hold."""
        feature_set, held = FEATURE_SETS[self.feature_set], cohort.source.hours_held
        if not feature_set.day_one and cohort.source.time_series == (feature_set.name == "table"):
            kind = "a table of predictors" if feature_set.name == "table" else "time series"
            raise UsageError(f"This model was trained on {kind}, which {cohort.name} is not.")
        if options.at and held and options.at > held:
            raise UsageError(
                f"{cohort.name} holds the first {held:g} hours of each stay. "
                f"Use --at {held:g} or less."
            )

    def _in_training_units(self, cohort: Cohort, options: ReadingOptions) -> Cohort:
        """A predictor is converted where the mappings of training and of this table state units."""
        trained = load_spec(variables=self.reading.get("variables")).variables
        columns = [
            converted(cohort.columns[name], options.variables[name], trained[name])
            for name in options.predictors
            if name in trained and name in options.variables and name in cohort.columns
        ]
        return replace(cohort, columns=cohort.columns.with_columns(columns)) if columns else cohort

    def logit(self, values: Floats, fold: int | None = None) -> Floats:
        """Log odds of death for each row of a feature matrix. For `fold`, see `Blend.logit`."""
        odds = self.blend.logit(values, fold)
        hours = values[:, self.blend.hour_column] if isinstance(self.blend, HourlyBlend) else None
        return self._recalibrated(odds, hours)

    def _recalibrated(self, odds: Floats, hours: Floats | None) -> Floats:
        for update in self.recalibrations:
            odds = update["intercept"] + update["slope"] * odds
            if hours is not None and update.get("shifts"):
                odds = odds + shift_at(update, hours)
        return odds

    def risk(self, values: Floats) -> Floats:
        """The probability of death for each row of a feature matrix."""
        return expit(self.logit(values))

    def cross_fitted_risk(self, values: Floats) -> Floats:
        """Like `risk`, but a training stay's comes from the learners that never saw it."""
        logit = self.logit(values)
        folds = self.seen.fold_of(values)
        for fold in np.unique(folds[folds >= 0]).tolist():
            logit[folds == fold] = self.logit(values[folds == fold], fold)
        return expit(logit)
