"""`icurisk grid`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from icurisk.commands.declaration import DATA, FEATURES, READING, REPORT_OUT, Argument, command
from icurisk.models.recipes import get_recipe
lazy from icurisk.cluster import current_cluster
lazy from icurisk.commands.call import Call, Data, PathLike, Result
lazy from icurisk.files import protect_inputs, protect_other_files, write_text
lazy from icurisk.models.network.setting import best_published
lazy from icurisk.models.training import settings_for, training_data
lazy from icurisk.report.grid import grid_page
lazy from icurisk.validation.grid.definition import load_grid
lazy from icurisk.validation.grid.search import search
lazy from icurisk.validation.grid.store import STORE
lazy from icurisk.validation.grid.summary import GridResults, experiment_table, summarise

BEST, SEARCHED = "best.toml", "searched.toml"
_BEST_MARK = f"# icurisk train DATA --spec {BEST}"


@command(
    DATA,
    REPORT_OUT,
    Argument("grid", "FILE.toml", "Your own grid. Default: the paper's.", in_python="Or a dict."),
    Argument("halving", None, "Drop poor settings early, for a tenth of the work.", bool),
    options=(*FEATURES, "settings", "seed", *READING),
    more_help="Run it again to resume.",
)
def grid(
    call: Call,
    data: Data,
    *,
    out: PathLike | None = None,
    grid: PathLike | Mapping[str, Any] | None = None,
    halving: bool = False,
) -> Result:
    """Search network settings, as Steinmeyer & Wiese did.

    `result["best"]` holds the winning `settings` for `train`, and the result's table has a row for
    each experiment. With `out`, a second call resumes the first.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> small = {"sampling": ["none", "under"], "members": 1, "folds": 2, "repeats": 1}
    >>> icurisk.grid(data, grid=small, jobs=1, **columns).table.height
    4
    """

    if current_cluster():
        call.refuse(["jobs"], "with --scheduler, whose workers all run")
    spec, folder = call.spec, None if out is None else Path(out)
    cohort = call.read(data)
    protect_inputs([folder and folder / BEST], call.inputs)
    if folder is not None:
        protect_other_files(
            folder / BEST, "spec", lambda old: old.read_text().startswith(_BEST_MARK)
        )
    recipe = get_recipe("network")
    dataset = training_data(cohort, recipe, spec)
    feature_set = dataset.feature_set.name
    call.refuse_unused_columns(feature_set)
    chosen = load_grid(grid, feature_set, best_published(feature_set, settings_for(recipe, spec)))

    done = search(dataset, chosen, spec, folder and folder / STORE, halving)
    results: GridResults = {"flow": dataset.flow(), **summarise(done)}
    result = replace(call.report(grid_page(results), results, folder), table=experiment_table(done))
    if folder is None:
        return result
    best = spec.updated(jobs=None, model=recipe.name, settings={recipe.name: results["best"]})
    write_text(f"{_BEST_MARK}\n{best.to_toml()}", folder / BEST)
    searched = folder / SEARCHED
    if not (searched.exists() and any(map(searched.samefile, call.inputs))):
        write_text(f"# Repeat with --grid {SEARCHED}\n{chosen.to_toml()}", searched)
    return replace(result, written=[*result.written, folder / BEST])
