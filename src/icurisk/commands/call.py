"""`Call`: one run of a command, which reads the inputs and writes the outputs safely."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from icurisk.commands.declaration import COLUMNS, MAPPING, NOTATION
from icurisk.commands.result import SIMULATED_NOTICE, Result
from icurisk.errors import UsageError, listing
from icurisk.files import PathLike, is_model_file, protect_inputs, protect_other_files, write_text
from icurisk.report.page import Page
from icurisk.report.writing import (
    REPORT,
    RESULTS,
    STUDY,
    check_report_folder,
    holds_spec,
    write_report,
)
from icurisk.scores.catalogue import score_names, score_of_model
from icurisk.sources.cohort import Cohort
from icurisk.sources.reading import Data, read_cohort
from icurisk.spec import OPTIONS, Spec
lazy from icurisk.feature_sets.scoring import refuse_other_score
lazy from icurisk.models.prediction import read_to_predict
lazy from icurisk.models.risk_model import RiskModel
lazy from icurisk.models.storage.model_file import load_model
lazy from icurisk.report.html import render

# With the types that commands' signatures use, so that each needs one import.
__all__ = ["Call", "Data", "Model", "PathLike", "Result"]

type Model = "RiskModel | PathLike"

DEFAULT_HOURS = 48.0


@dataclass(frozen=True)
class Call:
    spec: Spec
    """The call's options, over those of its spec file."""
    given: frozenset[str]
    """The options of the call itself. A spec file may also hold those of other commands."""
    inputs: Sequence[Path]
    outputs: Sequence[Path]
    model_output: Path | None

    def refuse(self, options: Iterable[str], when: str) -> None:
        """Stop if one of these options, which would have no effect, was given."""
        for name in options:
            if name in self.given:
                raise UsageError(f"{OPTIONS[name].flag} has no effect {when}. Leave it out.")

    def read(
        self,
        data: Data,
        spec: Spec | None = None,
        until: float | None = None,
        only_stay: str | None = None,
    ) -> Cohort:
        """Read the data, `until` an hour past its window if that is given.

        A database gives only `only_stay` and its companions. Refuses options that the data cannot
        use, and outputs that replace an input.
        """
        spec = spec or self.spec
        cohort = read_cohort(data, spec, until or spec.hours or DEFAULT_HOURS, only_stay)
        self._refuse_unused(cohort)
        replaced = [path for output in self.outputs for path in _replaced_by(output, spec)]
        protect_inputs(replaced, [*cohort.files, *self.inputs])
        # Writing checks these again, but by then the work would be lost.
        if self.model_output is not None:
            protect_other_files(self.model_output, "model file", is_model_file)
        for folder in filter(Path.is_dir, self.outputs):
            check_report_folder(folder, self.spec)
        return cohort

    @staticmethod
    def load(model: Model) -> RiskModel:

        return model if isinstance(model, RiskModel) else load_model(model)

    def read_for(
        self, model: Model, data: Data, until: float | None = None
    ) -> tuple[RiskModel, Cohort, Spec]:
        """The model, the data as that model reads it, and the options of that reading."""
        fitted, spec = self._with_options(model, data)
        return fitted, self.read(data, spec, until), spec

    def read_to_predict(
        self, model: Model, data: Data, only_stay: str | None = None
    ) -> tuple[RiskModel, Cohort, Spec]:
        """Like `read_for`, with the latest data of every stay that is going on."""

        fitted, spec = self._with_options(model, data)
        cohort = read_to_predict(lambda hours: self.read(data, spec, hours, only_stay), spec)
        self.refuse_unused_outcomes(cohort)
        return fitted, cohort, spec

    def refuse_unused_outcomes(self, cohort: Cohort) -> None:
        """For commands that judge each stay alone. Beside events, a death also ends a stay."""
        outcome = () if cohort.source.time_series else ("outcome", "died", "survived")
        self.refuse([*outcome, "outcome_name", "patient", "admission"], "on a stay's own result")

    def _with_options(self, model: Model, data: Data) -> tuple[RiskModel, Spec]:
        fitted = self.load(model)
        self.refuse_unused_columns(fitted.feature_set, checked=True)
        return fitted, fitted.reading_spec(self.spec, data)

    def with_risks_from(self, model: Model | None) -> Call:
        """For commands that take a model or a column of risks. A model beats a spec's column."""
        if ("risk" in self.given) if model is not None else (self.spec.risk is None):
            raise UsageError("Give either --model MODEL, or --risk COL with --outcome COL.")
        if model is None:
            self.refuse(["confirm"], "with --risk")
            return self
        return replace(self, spec=self.spec.updated(risk=None))

    def refuse_unused_folds(self) -> None:
        if self.spec.split in ("temporal", "site"):
            self.refuse(["folds", "fold_column"], f"with --split {self.spec.split}")
        elif self.spec.fold_column is not None:
            self.refuse(["folds"], "with --fold-column")

    def refuse_unused_columns(self, *feature_sets: str, checked: bool = False) -> None:
        """Where data is `checked` against a model, any input can be confirmed."""
        when = f"with the feature set {listing(dict.fromkeys(feature_sets))}"
        if "table" not in feature_sets:
            self.refuse(["predictors", "categorical", *["confirm"] * (not checked)], when)
        self.refuse_unused_score(when, *feature_sets)

    def refuse_unused_score(self, when: str, *feature_sets: str) -> None:
        """`--score` needs a severity score that reads it, as the model or as the incumbent."""
        named = {self.spec.incumbent, *(score_of_model(s) for s in feature_sets if "-score" in s)}
        if not (scores := named.intersection(score_names())):
            self.refuse(["score"], f"{when}, without a score such as --incumbent saps2")
        elif self.spec.score is not None:
            refuse_other_score(self.spec.score, list(filter(None, scores)))

    def refuse_unused_notation(self, name: str, files: Sequence[Path]) -> None:
        if "sheet" in self.given and not any(map(is_zipfile, files)):
            self.refuse(["sheet"], f"on {name}, which is not a workbook")
        if all(file.suffix.lower() in (".xlsx", ".parquet", ".toml") for file in files):
            self.refuse(["encoding"], f"on {name}, which is not a text file")

    def report(self, page: Page, data: Mapping[str, Any], folder: PathLike | None) -> Result:
        """The result of a command that makes a report, written to `folder` if there is one."""
        if folder is None:
            self.refuse(["journal"], "without a folder for the report")
        written = [] if folder is None else [write_report(page, data, self.spec, folder)]
        return _result(page, data, written)

    @staticmethod
    def page(page: Page, data: Mapping[str, Any], file: PathLike | None) -> Result:
        """The result of a command that makes one HTML file, written to `file` if there is one."""

        if file is not None:
            write_text(render(page)[0], file)
        return _result(page, data, [file] if file else [])

    def _refuse_unused(self, cohort: Cohort) -> None:
        source, on = cohort.source, f"on {cohort.name}, which"
        if not source.time_series:
            self.refuse(["hours", "at", "every", "stays", "events"], f"{on} has one row a stay")
        if not (self.spec.date or self.spec.order or cohort.stays["admitted_at"].count()):
            self.refuse(["date_order"], f"{on} is read without dates")
        if cohort.time_zone is None:
            self.refuse(["time_zone"], f"{on} has no events at clock times")
        if not source.cached:
            self.refuse(["cache"], f"{on} is read without a cache")
        if not source.user_columns:
            self.refuse([*COLUMNS, *NOTATION, *MAPPING], f"{on} has a fixed layout")
        self.refuse(sorted(source.fixed), f"{on} has a fixed layout")
        self.refuse_unused_notation(cohort.name, cohort.files)


def _result(page: Page, data: Mapping[str, Any], written: Sequence[PathLike]) -> Result:
    notices = [SIMULATED_NOTICE] * page.simulated + list(page.notices)
    return Result(page.summary, notices, data, page=page, written=written)


def _replaced_by(output: Path, spec: Spec) -> list[Path]:
    """The files that writing this output may replace: itself, or those of a report's folder."""
    if not output.is_dir():
        return [output]
    study = [] if holds_spec(output / STUDY, spec) else [output / STUDY]
    return [output / REPORT, output / RESULTS, *study, *output.glob("tables/*.csv")]
