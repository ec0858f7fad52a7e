"""Every option of a study, once: the command line, Python calls and `study.toml` all share it."""

# The helpers below return `field(...)`, so no default is shared between instances.
# ruff: noqa: RUF009
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, Field, asdict, dataclass, field, fields
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin
lazy from zoneinfo import available_timezones

lazy import tomli_w
lazy from pydantic import TypeAdapter, ValidationError

from icurisk.errors import InputError, UsageError, suggestion
from icurisk.mapping import DateOrder, EventsMapping, StaysMapping, VariableMapping
lazy from icurisk.files import PathLike

type SpecSource = "RunOptions | Mapping[str, Any] | PathLike | None"

_CODES = "str | float | Sequence[str | float]"


class Remembered(str):
    """A column's name that a model supplies, and that new data does not have to contain."""


_LIST_ITEM = r"(?:\((?:[^()]|\([^()]*\))*\)|[^,])+"


def _option(
    metavar: str, text: str, default: Any = None, accepts: str = "", **limits: float
) -> Any:
    """`accepts` is the type in Python signatures, where that is wider than the field's."""
    described = {"metavar": metavar, "help": text, "accepts": accepts}
    return field(default=default, metadata=described | limits)


def _table(text: str, empty: Callable[[], object] = dict) -> Any:
    """An option that is a table in a spec file and a dict in Python."""
    described = {"metavar": None, "help": text, "accepts": "Mapping[str, Any]"}
    return field(default_factory=empty, metadata=described)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What every step shares. None leaves the choice to the command."""

    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True}  # noqa: RUF012

    seed: int = _option("N", "Seed of every random step.", 0, ge=0, lt=2**31)
    jobs: int | None = _option("N", "Cores to use. Default: all.", ge=1)

    def __new__(cls, **options: object) -> Self:
        if len(options) == len(fields(cls)) > 2 and None in options.values():
            raise TypeError("dataclasses.replace marks every option as given. Use `updated`.")
        # Recorded, because an option that equals its default may still have been given.
        self = super().__new__(cls)
        object.__setattr__(self, "_given", frozenset(options))
        return self

    def _given_values(self) -> dict[str, Any]:
        given = vars(self)["_given"]
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {k: v for k, v in values.items() if k in given and v is not None}

    def given(self) -> dict[str, Any]:
        """The options that were given, as plain data."""
        plain = asdict(self)
        return _without_none({name: plain[name] for name in self._given_values()})

    def updated(self, **changes: Any) -> Self:
        """A copy with `changes`, where None takes an option back."""
        return type(self)(**self._given_values() | changes)

    def over(self, fallback: RunOptions) -> Self:
        """These options, with those that were not given taken from `fallback`."""
        known = {each.name for each in fields(self)}
        inherited = {k: v for k, v in fallback._given_values().items() if k in known}
        return type(self)(**inherited | self._given_values())


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(RunOptions):
    """Which columns, units and hours of the data are read, and how."""

    outcome: str | None = _option("COL", "Column that holds the outcome.")
    outcome_name: str | None = _option(
        "TEXT", "What reports call the outcome, such as 'death within 30 days'."
    )
    died: str | None = _option(
        "A,B", "The outcome values that mean death, where it is unclear.", accepts=_CODES
    )
    survived: str | None = _option(
        "A,B", "The outcome values that mean survival, where there are several.", accepts=_CODES
    )
    missing: str | None = _option(
        "A,COL=B", "Codes for unknown, such as -1,999: in any column, or in one.", accepts=_CODES
    )
    predictors: tuple[str, ...] = _option("A,B,C", "A table's predictor columns.", ())
    categorical: tuple[str, ...] = _option("A,B", "Predictors whose numbers are categories.", ())
    confirm: tuple[str, ...] = _option(
        "A,B", "Inputs that are right despite a suspected leak, code or unit.", ()
    )
    id: str | None = _option("COL", "Column that identifies the stay. Default: a usual header.")
    patient: str | None = _option("COL", "Column that identifies the patient.")
    admission: str | None = _option("COL", "Column that identifies the hospital admission.")
    site: str | None = _option("COL", "Column that holds the hospital or unit.")
    date: str | None = _option("COL", "Column that holds the ICU admission date.")
    order: str | None = _option("COL", "Column that orders the stays of one hospital admission.")
    fold_column: str | None = _option("COL", "Column that holds each stay's fold.")
    los: str | None = _option("COL", "Column that holds the length of the ICU stay, in days.")
    risk: str | None = _option("COL", "Column that holds an existing risk.")
    risk_unit: Literal["fraction", "percent"] | None = _option(
        "fraction|percent", "How the column of risks is written. Default: from 0 to 1."
    )
    score: str | None = _option("COL", "Column that holds the points of an existing score.")
    sheet: str | None = _option("NAME", "The worksheet to read.")
    decimal: Literal[".", ","] | None = _option(".|,", "The decimal mark, where it is unclear.")
    date_order: DateOrder | None = _option(
        "|".join(get_args(DateOrder)), "Where dates leave it unclear."
    )
    time_zone: str | None = _option(
        "NAME", "The zone of times without an offset, such as Europe/Berlin."
    )
    encoding: str = _option("NAME", "A text file's encoding, such as cp1252.", "utf-8")
    cache: str | None = _option("DIR", "Where extracted cohorts are kept.", accepts="PathLike")
    hours: float | None = _option("H", "Hours of each stay that the features see.", gt=0, le=8760)
    at: float | None = _option("H", "Give the risks at this hour of each stay.", gt=0, le=8760)
    subgroups: tuple[str, ...] = _option("A,B", "More columns to break results down by.", ())
    incumbent: str | None = _option(
        "SCORE|COL", "What is in use today: a score, such as saps2, or a column."
    )
    variables: dict[str, VariableMapping] = _table("The variable and unit of each of your names.")
    stays: StaysMapping = _table("The columns of an export's stays table.", StaysMapping)
    events: EventsMapping = _table("The columns of an export's events table.", EventsMapping)

    @property
    def identifiers(self) -> dict[str, str | None]:
        """The columns that say whose stay a row is, by their options' names."""
        return {
            "id": self.id,
            "patient": self.patient,
            "admission": self.admission,
            "site": self.site,
        }

    @property
    def role_columns(self) -> dict[str, str | None]:
        """The `identifiers`, with the columns of the outcome and the date."""
        return self.identifiers | {"outcome": self.outcome, "date": self.date}


@dataclass(frozen=True, kw_only=True)
class ModelOptions(ReadingOptions):
    """Which model is fitted to the data that was read."""

    model: str | None = _option("NAME", "The model to train.")
    formula: str | None = _option(
        "TEXT", "A regression's terms, such as 'rcs(age, 4) + s(lactate) + sex * ward'."
    )
    incomplete: Literal["indicator", "drop", "impute"] = _option(
        "NAME",
        "A regression's missing values: indicator, drop (complete cases) or impute.",
        "indicator",
    )
    set: str | None = _option("hourly|rich|steinmeyer|saps2", "The feature set.")
    harmful: tuple[str, ...] = _option(
        "A:high,B:low", "A table's predictors with the direction that never lowers the risk.", ()
    )
    threshold: float | None = _option("RISK", "Predict death from this risk up.", gt=0, lt=1)
    every: float | None = _option("H", "Give each stay a risk every H hours.", ge=0.25, le=8760)
    settings: dict[str, Any] = _table(
        "One model's settings, or a table of them under each model's name."
    )


@dataclass(frozen=True, kw_only=True)
class ValidationOptions(ModelOptions):
    """How models are validated, compared and recalibrated."""

    models: tuple[str, ...] = _option("A,B,C", "The models to compare.", ())
    split: Literal["folds", "temporal", "site", "bootstrap"] = _option(
        "NAME", "How to validate: folds, temporal, site or bootstrap.", "folds"
    )
    folds: int = _option("N", "Folds of cross-validation.", 5, ge=2, le=100)
    repeats: int | None = _option("N", "Repeats of the folds, or bootstrap samples.", ge=1)
    test_set: str | None = _option("b|c", "steinmeyer: the challenge set to test on. Default: c.")
    update: Literal["auto", "intercept"] = _option(
        "NAME", "intercept, or auto: the slope too, where the deaths support it.", "auto"
    )


@dataclass(frozen=True, kw_only=True)
class AuditOptions(ReadingOptions):
    """How observed deaths are compared with expected deaths."""

    period: Literal["auto", "month", "quarter", "year"] = _option(
        "NAME", "month, quarter, year or auto.", "auto"
    )
    against: Literal["auto", "peers", "model"] = _option(
        "NAME", "Judge sites against their peers or the model; auto is peers from 3 sites.", "auto"
    )
    false_alarms: float = _option(
        "RATE", "A site's chance of a false CUSUM alarm.", 0.05, ge=0.0001, le=0.5
    )
    unit_reports: bool = _option("", "Also write each site's own report, peers anonymous.", False)


@dataclass(frozen=True, kw_only=True)
class Spec(ValidationOptions, AuditOptions):
    """Every option of a study: what `study.toml` holds."""

    model_file: str | None = _option("MODEL", "The model that is applied where none is given.")
    journal: bool = _option(
        "", "Also write figures as PDF and 600 dpi PNG, and tables for a word processor.", False
    )

    def to_toml(self) -> str:

        return tomli_w.dumps(self.given())


@dataclass(frozen=True)
class Option:
    """A field of `Spec`, as flags, signatures and messages show it."""

    flag: str
    metavar: str | None
    help: str
    parsed_as: type
    """Its type on the command line."""
    annotation: str
    choices: tuple[str, ...]
    is_list: bool

    @classmethod
    def of(cls, declared: Field[Any]) -> Self:
        metavar, default = declared.metadata["metavar"], declared.default
        kinds = get_args(declared.type) or (declared.type,)
        parsed_as = next((kind for kind in (bool, int, float) if kind in kinds), str)
        literal = next((k for k in (declared.type, *kinds) if get_origin(k) is Literal), None)
        is_list = get_origin(declared.type) is tuple
        usual = "str | Sequence[str]" if is_list else parsed_as.__name__
        annotation = str(literal).removeprefix("typing.") if literal else usual
        unstated = default is False or default in (None, (), MISSING)
        shown_default = "" if unstated else f" Default: {default}."
        return cls(
            flag="--setting"
            if declared.name == "settings"
            else f"--{declared.name.replace('_', '-')}",
            metavar=metavar,
            help=declared.metadata["help"] + shown_default,
            parsed_as=parsed_as,
            annotation=f"{declared.metadata['accepts'] or annotation} | None",
            choices=get_args(literal) or tuple(metavar.split("|") if metavar else ()),
            is_list=is_list,
        )


OPTIONS = {declared.name: Option.of(declared) for declared in fields(Spec)}


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }


def load_spec(source: SpecSource = None, /, **options: Any) -> Spec:
    """The spec in `source`, if any, overridden by the options that are not None."""
    given = {name: value for name, value in options.items() if value is not None}
    if source is None or isinstance(source, RunOptions):
        base = source.given() if source else {}
    elif isinstance(source, Mapping):
        base = _validated(_without_none(dict(source)), "").given()
    else:
        base = _validated(read_toml(source), f"{source}: ").given()
    for name in ("settings", "variables"):
        if name in base and isinstance(given.get(name), Mapping):
            given[name] = base[name] | dict(given[name])
    return _validated(base | given, "")


def read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML in UTF-8: {error}.") from error


def _validated(options: dict[str, Any], place: str) -> Spec:

    known = {option.name: option for option in fields(Spec)}
    prepared = {}
    for spelt, value in options.items():
        name = spelt.replace("-", "_")
        if name not in known:
            raise UsageError(f"{place}there is no option '{spelt}'. {suggestion(name, known)}")
        prepared[name] = _as_typed(value, known[name].type)
    try:
        checked = _adapter().validate_python(prepared)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        cause = first["msg"].replace("Unexpected keyword argument", "There is no such key")
        raise UsageError(f"{place}'{name}' cannot be {first['input']!r}. {cause}.") from error
    if checked.time_zone is not None and checked.time_zone not in _zones():
        hint = get_close_matches(checked.time_zone, _zones(), n=1) or ["America/New_York"]
        raise UsageError(
            f"{place}--time-zone cannot be '{checked.time_zone}'. Give UTC, or a place such as "
            f"{hint[0]}."
        )
    return Spec(**{name: getattr(checked, name) for name in prepared})


@cache
def _zones() -> list[str]:
    """Without abbreviations: EST, for one, has no summer time."""
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]


def _as_typed(value: Any, annotation: Any) -> Any:
    """Accept what people write: `a,b` for a list, and lists, paths or True for text."""
    if get_origin(annotation) is tuple and isinstance(value, str):
        # A comma inside brackets belongs to its item, as in `rcs(age, 4)` or `Urea (mg, dL)`.
        return [part.strip() for part in re.findall(_LIST_ITEM, value) if part.strip()]
    if annotation == str | None and isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if str in get_args(annotation) and isinstance(value, Path | bool):
        return str(value)
    return value


@cache
def _adapter() -> Any:

    return TypeAdapter(Spec)
