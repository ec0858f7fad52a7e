"""What every command does first: settle its options, read its inputs and guard them."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icurisk.commands.options import ACCEPTED
from icurisk.errors import UsageError
from icurisk.files import PathLike, protect_inputs
from icurisk.report.writing import REPORT, RESULTS, STUDY, holds_spec
from icurisk.sources.cohort import Cohort
from icurisk.sources.reading import Data, read_cohort
from icurisk.spec import Spec, load_spec

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

SpecSource = Spec | PathLike | None

_USUAL_HOURS = 48.0
_SCALAR_OPTIONS = {option.name for option in fields(Spec) if option.metadata}


def settle(command: str, spec: SpecSource, options: Mapping[str, Any]) -> Spec:
    """The call's options over its spec. A spec file may also hold other commands' options."""
    for name, value in options.items():
        if value is not None and name in _SCALAR_OPTIONS and name not in ACCEPTED[command]:
            raise UsageError(f"The option '{name}' has no effect on {command}. Leave it out.")
    return load_spec(spec, **options)


def read_guarded(
    data: Data, spec: Spec, outputs: list[PathLike | None], *other_inputs: object
) -> Cohort:
    """Read the data, and refuse any output that would replace an input."""
    cohort = read_cohort(data, spec, spec.hours or _USUAL_HOURS)
    replaced = [path for out in outputs if out is not None for path in _replaced(Path(out), spec)]
    protect_inputs(replaced, [*cohort.files, *other_inputs])
    return cohort


def _replaced(output: Path, spec: Spec) -> list[Path]:
    """The files that writing this output may replace: itself, or those of a report's folder."""
    if not output.is_dir():
        return [output]
    study = [] if holds_spec(output / STUDY, spec) else [output / STUDY]
    return [output / REPORT, output / RESULTS, *study, *output.glob("tables/*.csv")]


def as_model(model: "RiskModel | PathLike") -> "RiskModel":
    from icurisk.models.model_file import load_model
    from icurisk.models.risk_model import RiskModel

    return model if isinstance(model, RiskModel) else load_model(model)
