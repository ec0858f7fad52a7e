"""`network`: Steinmeyer and Wiese's ensemble, with its output calibrated."""

from dataclasses import fields

import numpy as np
from sklearn.pipeline import Pipeline

from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.encoding import Encoder
from icurisk.feature_sets.selection import FeatureRanking, FeatureSelector
from icurisk.feature_sets.steinmeyer.preparation import candidate_columns
from icurisk.models.blend import Blend, Learner
from icurisk.models.network.setting import (
    AS_PUBLISHED,
    Setting,
    best_published,
    steps_before_selection,
)
from icurisk.models.recipes.recipe import Design, Details, Recipe


class Selection(FeatureRanking):
    networks: dict[str, object]
    """The settings of the networks that the kept features feed, by name."""


def _learners(design: Design) -> dict[str, Learner]:
    setting = best_published(design.feature_set, design.settings)
    steps = [
        *steps_before_selection(design.columns, design.feature_set, design.seed),
        ("select", setting.selection()),
        # A risk needs no vote, and the mean ranks stays a little better than the median.
        ("networks", setting.ensemble(design.seed, voting="soft")),
    ]
    return {"network": Pipeline(steps)}


def _details(blend: Blend, columns: tuple[Column, ...]) -> Details:
    steps = blend.learners_["network"].named_steps
    selector: FeatureSelector = steps["select"]
    if "encode" in steps:
        names = _encoded_names(steps["encode"], columns)
    else:
        names = [column.name for column in candidate_columns(columns)]
    shape = ("members", "depth", "width", "drop_rate", "sampling", "loss")
    networks = {name: getattr(steps["networks"], name) for name in shape}
    return {"selection": {**selector.named_ranking(names), "networks": networks}}


def _encoded_names(encoder: Encoder, columns: tuple[Column, ...]) -> list[str]:
    levels = (
        f"{columns[index].name}: {(columns[index].levels or ())[code]}"
        for index, codes in zip(encoder.categorical, encoder.levels_, strict=True)
        for code in np.asarray(codes, dtype=int)
    )
    return [
        *(columns[index].name for index in encoder.numeric_),
        *levels,
        *(f"{columns[index].name} missing" for index in encoder.flagged_),
    ]


RECIPES: tuple[Recipe, ...] = (
    Recipe(
        name="network",
        method="an ensemble of feed-forward neural networks on selected features "
        "(Steinmeyer and Wiese)",
        feature_set="steinmeyer",
        learners=_learners,
        defaults={field.name: AS_PUBLISHED for field in fields(Setting)},
        details=_details,
    ),
)
