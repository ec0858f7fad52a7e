"""The harmful directions that a user states for a table's predictors."""

from collections.abc import Sequence

from icurisk.errors import UsageError, suggestion
from icurisk.feature_sets.columns import Column
from icurisk.models.monotone.design import Role
from icurisk.sources.names import named

_DIRECTIONS = {"high": 1, "low": -1}


def stated_roles(columns: Sequence[Column], harmful: Sequence[str]) -> tuple[Role, ...]:
    """From entries such as `lactate:high`. Every other column's effect is free."""
    directions: dict[int, int] = {}
    for entry in harmful:
        name, _, side = (part.strip() for part in entry.rpartition(":"))
        if not name or side.casefold() not in _DIRECTIONS:
            raise UsageError(f"--harmful: write '{entry}' as COLUMN:high or COLUMN:low.")
        found = [index for index, column in enumerate(columns) if named(name)(column.name)]
        if not found:
            hint = suggestion(name, [column.name for column in columns])
            raise UsageError(f"'{name}' (--harmful) is not a predictor. {hint}")
        if columns[found[0]].levels is not None:
            raise UsageError(f"'{name}' (--harmful) is a category, which has no direction.")
        if found[0] in directions:
            raise UsageError(f"--harmful names '{name}' twice. Give it one direction.")
        directions[found[0]] = _DIRECTIONS[side.casefold()]
    return tuple(
        Role(index, directions.get(index, 0), column.levels is not None, presence=0)
        for index, column in enumerate(columns)
    )
