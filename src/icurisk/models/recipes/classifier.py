"""The recipe of a user's own scikit-learn classifier. It can be compared, but never saved."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.columns import Column, labels_of
from icurisk.feature_sets.encoding import Encoder, category_positions
from icurisk.models.blend import Learner
from icurisk.models.recipes.recipe import Design, Recipe

# A forest may give exactly 0 or 1, which have no log odds.
_LEAST_RISK = 1e-6


class PreparedClassifier(ClassifierMixin, BaseEstimator):
    """Learns the preparation with the classifier, so that both see the training rows alone."""

    def __init__(self, name: str, classifier: Any, columns: tuple[Column, ...]) -> None:
        self.name = name
        self.classifier = classifier
        self.columns = columns

    def fit(self, X: Floats, y: Ints) -> Self:
        self.encoder_ = None
        if not _chooses_columns(self.classifier):
            self.encoder_ = Encoder(category_positions(self.columns)).fit(X)
        try:
            self.fitted_ = clone(self.classifier).fit(self._prepared(X), y)
        except (ValueError, TypeError) as error:
            raise InputError(f"The classifier '{self.name}' cannot be fitted: {error}") from error
        return self

    def decision_function(self, X: Floats) -> Floats:
        if not hasattr(self.classifier, "predict_proba"):
            return np.asarray(self.fitted_.decision_function(self._prepared(X)), dtype=float)
        risks = np.asarray(self.fitted_.predict_proba(self._prepared(X)), dtype=float)[:, 1]
        return np.asarray(logit(risks.clip(_LEAST_RISK, 1 - _LEAST_RISK)))

    def _prepared(self, values: Floats) -> Floats | pl.DataFrame:
        if self.encoder_ is not None:
            return self.encoder_.transform(values)
        return pl.DataFrame(list(map(labels_of, self.columns, values.T, strict=True)))


def classifier_recipes(classifiers: Mapping[str, Any], taken: Sequence[str]) -> list[Recipe]:
    if not isinstance(classifiers, Mapping):
        raise UsageError("Give `classifiers` as a dict of names and scikit-learn classifiers.")
    for name, classifier in classifiers.items():
        if name in taken:
            raise UsageError(f"Two models are called '{name}'. Give the classifier another name.")
        if not isinstance(classifier, BaseEstimator) or not is_classifier(classifier):
            raise UsageError(
                f"'{name}' is not a scikit-learn classifier. Give one, such as "
                "RandomForestClassifier(), with its brackets."
            )
        if not any(hasattr(classifier, way) for way in ("predict_proba", "decision_function")):
            raise UsageError(f"'{name}' gives only classes. Use a classifier that gives risks.")
    return [_recipe(str(name), classifier) for name, classifier in classifiers.items()]


def _recipe(name: str, classifier: Any) -> Recipe:
    def learners(design: Design) -> dict[str, Learner]:
        settings = classifier.get_params().items()
        unseeded = [k for k, v in settings if k.split("__")[-1] == "random_state" and v is None]
        seeded = clone(classifier).set_params(**dict.fromkeys(unseeded, design.seed))
        return {name: PreparedClassifier(name, seeded, design.columns)}

    shown = " ".join(repr(classifier).split()).replace("{", "{{").replace("}", "}}")
    prepared = (
        ", after numbers were clipped, standardised and filled in with medians, missing values "
        "flagged and categories one-hot encoded"
    )
    return Recipe(
        name,
        f"the classifier {shown}{'' if _chooses_columns(classifier) else prepared}",
        "rich",
        learners,
        calibrate=not hasattr(classifier, "predict_proba"),
        own_missing=True,
    )


def _chooses_columns(classifier: Any) -> bool:
    """Such a pipeline does its own preparation, from a frame of the named columns."""
    return isinstance(classifier, Pipeline) and isinstance(classifier[0], ColumnTransformer)
