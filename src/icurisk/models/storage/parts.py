"""Importing this registers every part that a model file can hold. It loads scikit-learn."""

from sklearn.pipeline import Pipeline

# Format 1's learners stay, whichever recipes use them.
from icurisk.models.learners import boosting, gated, linear  # noqa: F401
from icurisk.models.recipes import catalogue  # noqa: F401
from icurisk.stored import stored

stored("pipeline")(Pipeline)
