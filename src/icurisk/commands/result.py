"""`Result`: what every command returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from icurisk.files import PathLike, write_table
from icurisk.report.page import Page
from icurisk.spec import Spec

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

SIMULATED_NOTICE = "The data is simulated: no figure here describes real patients."


@dataclass(frozen=True, repr=False)
class Result:
    """Prints as the command's own output, and shows its report or table in a notebook.

    `result["metrics"]` looks in `data`, which is what `results.json` holds. `table` is the Polars
    frame of `predict`, `score` or `features`, and `model` that of `train` or `recalibrate`.
    """

    summary: Sequence[str]
    notices: Sequence[str] = ()
    data: Mapping[str, Any] = field(default_factory=dict)
    table: pl.DataFrame = field(default_factory=pl.DataFrame)
    model: "RiskModel | None" = None
    page: Page | None = None
    written: Sequence[PathLike] = ()

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __repr__(self) -> str:
        notices = (f"Note: {notice}" for notice in self.notices)
        return "\n".join([*self.summary, *notices, *(f"Wrote {Path(p)}" for p in self.written)])

    def _repr_html_(self) -> str:
        if self.page is None:
            text = f'<p style="white-space: pre-wrap">{escape(repr(self))}</p>'
            return text + (self.table._repr_html_() if self.table.width else "")
        from icurisk.report.html import render

        frame = "width: 100%; height: 44rem; border: 0; background: white"
        return f'<iframe style="{frame}" srcdoc="{escape(render(self.page)[0])}"></iframe>'


def reported(page: Page, data: Mapping[str, Any], spec: Spec, out: PathLike | None) -> Result:
    """The result of a command that makes a report, written to the folder `out` if there is one."""
    from icurisk.report.writing import write_report

    written = [] if out is None else [write_report(page, data, spec, out)]
    notices = [SIMULATED_NOTICE] * page.simulated + list(page.notices)
    return Result(page.summary, notices, data, page=page, written=written)


def tabled(
    table: pl.DataFrame,
    summary: Sequence[str],
    notices: Sequence[str],
    flow: Mapping[str, Any],
    out: PathLike | None,
) -> Result:
    """The result of a command that makes a table, written to the file `out` if there is one."""
    if out is not None:
        write_table(table, out)
    every = [SIMULATED_NOTICE] * flow["simulated"] + list(notices)
    return Result(summary, every, {"flow": flow}, table, written=[] if out is None else [out])
