"""`Result`: what every command returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from icurisk.files import PathLike, write_table
from icurisk.report.page import Page
lazy from icurisk.feature_sets.flow import SourceFlow
lazy from icurisk.models.risk_model import RiskModel
lazy from icurisk.report.html import render
lazy from icurisk.report.wording import flow_sentences

SIMULATED_NOTICE = "The data is simulated: no figure here describes real patients."


# An alias, since a dataclass would load a lazy import that its field names.
type Trained = RiskModel


@dataclass(frozen=True, repr=False, eq=False)
class Result(Mapping[str, Any]):
    """What a command found: a read-only mapping with the keys of `results.json`.

    It prints as the command's own output, and shows its report or table in a notebook.

    Attributes
    ----------
    summary, notices : list of str
        The main findings, and what to know before you rely on them.
    table : polars.DataFrame
        The command's table. It is empty for a command that has none.
    model : RiskModel or None
        The model from `train` or `recalibrate`.
    held_out : polars.DataFrame
        From `compare`, and `train` with a report: each held-out risk with its stay and fold.
    written : list of paths
        The files and folders that were written.

    Examples
    --------
    >>> result = icurisk.simulate(stays=100, layout="table", out="simulated")
    >>> list(result), result["stays"], "flow" in result
    (['stays', 'deaths'], 100, False)
    >>> result.table.columns
    ['stay_id', 'died', 'true_risk']
    """

    summary: Sequence[str]
    notices: Sequence[str] = ()
    data: Mapping[str, Any] = field(default_factory=dict)
    table: pl.DataFrame = field(default_factory=pl.DataFrame)
    model: Trained | None = None
    page: Page | None = None
    written: Sequence[PathLike] = ()
    held_out: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        notices = (f"Note: {notice}" for notice in self.notices)
        return "\n".join([*self.summary, *notices, *(f"Wrote {Path(p)}" for p in self.written)])

    def _repr_html_(self) -> str:
        if self.page is None:
            text = f'<p style="white-space: pre-wrap">{escape(repr(self))}</p>'
            return text + (self.table._repr_html_() if self.table.width else "")

        frame = "width: 100%; height: 44rem; border: 0; background: white"
        return f'<iframe style="{frame}" srcdoc="{escape(render(self.page)[0])}"></iframe>'


def table_result(
    table: pl.DataFrame,
    summary: str,
    notices: Sequence[str],
    flow: SourceFlow,
    out: PathLike | None,
) -> Result:
    """The result of a command that makes a table, written to the file `out` if there is one."""

    if out is not None:
        write_table(table, out)
    every = [SIMULATED_NOTICE] * flow["simulated"] + list(notices)
    lines = [*summary.splitlines(), *flow_sentences(flow)]
    return Result(lines, every, {"flow": flow}, table, written=[] if out is None else [out])
