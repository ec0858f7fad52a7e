"""`icurisk grid`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from icurisk.commands.inputs import SpecSource, read_guarded, settle
from icurisk.commands.result import Result, reported
from icurisk.errors import UsageError
from icurisk.files import PathLike, protect_inputs, write_text
from icurisk.models.network.setting import best_published
from icurisk.models.recipes import get_recipe
from icurisk.models.training import settings_for, training_data
from icurisk.report.grid import grid_page
from icurisk.sources.reading import Data
from icurisk.validation.grid.definition import GridSource, load_grid
from icurisk.validation.grid.search import search
from icurisk.validation.grid.store import STORE
from icurisk.validation.grid.summary import experiment_table, summarise

BEST, SEARCHED = "best.toml", "searched.toml"


def grid(
    data: Data,
    *,
    out: PathLike | None = None,
    grid: GridSource = None,
    halving: bool = False,
    scheduler: str | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """Search the settings of the `network` model. With `out`, a second call resumes the first.

    `grid` is a TOML file or a dict; the default is the paper's. `result["best"]` holds the winning
    `settings` for `train`, and `result.table` has a row for each experiment.
    """
    settled = settle("grid", spec, options)
    if scheduler and options.get("jobs") is not None:
        raise UsageError("--jobs has no effect with --scheduler: the cluster's workers all run.")
    folder = None if out is None else Path(out)
    cohort = read_guarded(data, settled, [folder], spec, grid)
    if folder is not None:
        protect_inputs([folder / BEST], [spec, grid])
    recipe = get_recipe("network")
    dataset = training_data(cohort, recipe, settled)
    feature_set = dataset.feature_set.name
    chosen = load_grid(
        grid, feature_set, best_published(feature_set, settings_for(recipe, settled))
    )

    done = search(dataset, chosen, settled, folder and folder / STORE, halving, scheduler)
    results = {"flow": dataset.flow(), **summarise(done)}
    result = reported(grid_page(results), results, settled, folder)
    written = list(result.written)
    if folder is not None:
        best = settled.updated(
            jobs=None, model=recipe.name, settings={recipe.name: results["best"]}
        )
        write_text(f"# icurisk train DATA --spec {BEST}\n{best.to_toml()}", folder / BEST)
        written.append(folder / BEST)
        if not _is_file(grid, folder / SEARCHED):
            write_text(f"# Repeat with --grid {SEARCHED}\n{chosen.to_toml()}", folder / SEARCHED)
    return replace(result, table=experiment_table(done), written=written)


def _is_file(source: GridSource, path: Path) -> bool:
    return isinstance(source, str | Path) and path.exists() and path.samefile(source)
