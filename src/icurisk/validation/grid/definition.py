"""Which settings a search tries: the paper's grids, or a user's from a TOML file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NotRequired, TypedDict

import numpy as np
import tomli_w

from icurisk.errors import UsageError, suggestion
from icurisk.files import PathLike
from icurisk.models.network.setting import Setting
from icurisk.spec import read_toml
from icurisk.validation.statistics.metrics import Metric

MAX_EXPERIMENTS = 1_000_000
RANKINGS = ("minimum_score", "balanced_accuracy", "auroc")

GridSource = PathLike | Mapping[str, object] | None
Value = int | float | str | None
"""Of one field of a `Setting`."""

_SETTING_NAMES = tuple(field.name for field in fields(Setting))
_FOLD_LIMITS = {"folds": (2, 100), "repeats": (1, 100)}


class GridDescription(TypedDict):
    """All that decides the experiments and their order. A store's header holds it."""

    fixed: dict[str, Value]
    axes: dict[str, list[Value]]
    folds: int
    repeats: int
    rank_by: NotRequired[Metric]
    """In results only: it may change when a search is resumed."""


@dataclass(frozen=True)
class Grid:
    base: Setting
    """The values that do not vary along an axis."""
    axes: Mapping[str, tuple[Any, ...]]
    folds: int = 10
    repeats: int = 2
    rank_by: Metric = "minimum_score"

    @cached_property
    def settings(self) -> list[Setting]:
        points = (
            dict(zip(self.axes, point, strict=True)) for point in product(*self.axes.values())
        )
        return [replace(self.base, **point) for point in points]

    @property
    def splits(self) -> int:
        return self.folds * self.repeats

    def to_toml(self) -> str:
        """The grid as a file that `load_grid` reads."""
        table = given_values(self.base) | dict(self.axes)
        return tomli_w.dumps(
            table | {"folds": self.folds, "repeats": self.repeats, "rank_by": self.rank_by}
        )

    def described(self) -> GridDescription:
        return {
            "fixed": {k: v for k, v in asdict(self.base).items() if k not in self.axes},
            "axes": {name: list(values) for name, values in self.axes.items()},
            "folds": self.folds,
            "repeats": self.repeats,
        }


def given_values(setting: Setting) -> dict[str, Value]:
    """The setting in a form that TOML can hold."""
    values = asdict(setting) | {"sampling": setting.sampling or "none"}
    return {name: value for name, value in values.items() if value is not None}


def paper_grid(feature_set: str, base: Setting) -> Grid:
    """336 settings; on MIMIC the paper fixed the drop rate at 0, which leaves 84."""
    axes: dict[str, tuple[Any, ...]] = {
        "depth": (1, 2, 3, 4, 5, 6, 7),
        "width": (20, 40, 100, 200),
        "drop_rate": (0.0, 0.001, 0.01, 0.1),
        "sampling": ("under", "over", "smote"),
    }
    if feature_set == "steinmeyer-mimic":
        del axes["drop_rate"]
    return Grid(base, axes)


def load_grid(source: GridSource, feature_set: str, base: Setting) -> Grid:
    """The grid of a file or a dict, in which a list is an axis; without either, the paper's."""
    if source is None:
        return paper_grid(feature_set, base)
    table = source if isinstance(source, Mapping) else read_toml(source)
    try:
        return _grid_of(table, base)
    except UsageError as error:
        place = "The grid" if isinstance(source, Mapping) else source
        raise UsageError(f"{place}: {error}") from None


def _grid_of(table: Mapping[str, object], base: Setting) -> Grid:
    given = {name.strip().lower().replace("-", "_"): value for name, value in table.items()}
    known = (*_SETTING_NAMES, *_FOLD_LIMITS, "rank_by")
    for name in given:
        if name not in known:
            raise UsageError(f"there is no key '{name}'. {suggestion(name, known)}")
    for name, (least, most) in _FOLD_LIMITS.items():
        count = given.get(name, least)
        if not (type(count) is int and least <= count <= most):
            raise UsageError(f"{name} must be from {least} to {most}, not {count!r}.")
    if _normalised(given.get("rank_by", RANKINGS[0])) not in RANKINGS:
        raise UsageError(f"rank_by must be one of {', '.join(RANKINGS)}.")

    choices = {n: _choices(n, given[n], base) for n in _SETTING_NAMES if n in given}
    grid = Grid(
        replace(base, **{name: values[0] for name, values in choices.items()}),
        {name: values for name, values in choices.items() if len(values) > 1},
        **{name: _normalised(value) for name, value in given.items() if name not in choices},
    )
    if not choices:
        raise UsageError("it names no setting. Give one a list, such as depth = [1, 2, 3].")
    experiments = prod(map(len, choices.values())) * grid.splits
    if experiments > MAX_EXPERIMENTS:
        raise UsageError(
            f"it has {experiments:,} experiments, more than the limit of {MAX_EXPERIMENTS:,}. "
            "Shorten its lists."
        )
    return grid


def _choices(name: str, given: Any, base: Setting) -> tuple[Any, ...]:
    is_axis = isinstance(given, list | tuple | range | np.ndarray)
    values = [_normalised(value) for value in (given if is_axis else [given])]
    if not values:
        raise UsageError(f"the list for {name} is empty.")
    if name == "sampling":
        values = ["none" if value is None else value for value in values]
    elif None in values and len(values) > 1:
        raise UsageError(f"the list for {name} must not contain None.")
    for value in values:
        replace(base, **{name: value})  # A Setting checks itself.
    return tuple(dict.fromkeys(values))


def _normalised(value: Any) -> Any:
    if isinstance(value, np.generic):
        return _normalised(value.item())
    return value.strip().lower() if isinstance(value, str) else value
