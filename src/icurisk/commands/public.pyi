# Written by scripts/make_stubs.py from each command's declaration. Do not edit.
# fmt: off
# ruff: noqa
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from icurisk.commands.call import Data, Model, PathLike, Result
from icurisk.commands.declaration import Command

JOBS: dict[str, list[Command]]
COMMANDS: dict[str, Command]

def demo(*, out: PathLike = 'icurisk-demo') -> Result:
    """Run the whole job on simulated data, offline.

    It simulates raw records, trains on half, then predicts, validates and explains on the rest.

    Parameters
    ----------
    out : PathLike
        Default: icurisk-demo.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> result = icurisk.demo(out="demo")
    >>> [path.name for path in result.written]
    ['simulated.icurisk', 'risks.csv', 'stay.html', 'report.html']
    """

def fetch(name: str, *, to: PathLike | None = None, mirror: str | None = None) -> Result:
    """Download an open data set from PhysioNet.

    `mirror` stands in for https://physionet.org/files. Files that are there already are checked
    and kept.

    Parameters
    ----------
    name : str
        physionet2012, mimic-iii-demo, mimic-iv-demo or eicu-demo.
    to : PathLike, optional
        Default: a folder named after the data set.
    mirror : str, optional
        A mirror to download from instead.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> icurisk.fetch("physionet2012", to="data")["folder"]  # doctest: +SKIP
    'data'
    """

def simulate(*, stays: int, out: PathLike, layout: Literal['physionet2012', 'mimic-iii', 'export', 'ward', 'table'] = 'physionet2012', seed: int = 0, sets: str | Sequence[str] = 'a', archive: bool = False) -> Result:
    """Write a simulated cohort with a known true risk.

    The result's table holds each stay's outcome and true risk. The layout `ward` is an export, made
    now, of stays that are all going on.

    Parameters
    ----------
    stays : int
        Stays to simulate (in each challenge set).
    out : PathLike
        A new or empty folder.
    layout : Literal['physionet2012', 'mimic-iii', 'export', 'ward', 'table']
        physionet2012 (default), mimic-iii, export, ward or table.
    seed : int
        Seed of every random step. Default: 0.
    sets : str | Sequence[str]
        The challenge sets to write. Default: a.
    archive : bool
        Pack each challenge set as a .tar.gz.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> result = icurisk.simulate(stays=10, sets="a,b", archive=True, out="simulated")
    >>> result.table.shape
    (20, 3)
    """

def describe(data: Data, *, out: PathLike | None = None, predictors: str | Sequence[str] | None = None, categorical: str | Sequence[str] | None = None, confirm: str | Sequence[str] | None = None, site: str | None = None, date: str | None = None, period: Literal['auto', 'month', 'quarter', 'year'] | None = None, hours: float | None = None, journal: bool | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Describe any data: Table 1, missing values, charting and every fault found.

    It needs no outcome. Of a table it describes the predictors, or else all columns but ids.
    `result["faults"]` has each fault's `code`, `column` and `text`.

    Parameters
    ----------
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        Folder for report.html and results.json.
    predictors : str | Sequence[str], optional
        A table's predictor columns.
    categorical : str | Sequence[str], optional
        Predictors whose numbers are categories.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    site : str, optional
        Column that holds the hospital or unit.
    date : str, optional
        Column that holds the ICU admission date.
    period : Literal['auto', 'month', 'quarter', 'year'], optional
        month, quarter, year or auto. Default: auto.
    hours : float, optional
        Hours of each stay that the features see.
    journal : bool, optional
        Also write figures as PDF and 600 dpi PNG, and tables for a word processor.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> result = icurisk.describe("simulated/registry.csv", outcome="died")
    >>> list(result["table_one"]["groups"])
    ['Died', 'Survived']
    """

def draft_mapping(data: PathLike | Mapping[str, Any], *, out: PathLike | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Draft the mapping.toml of your own names and units.

    `result["mapping"]` is the text. An existing file is never replaced, since it may hold your
    edits.

    Parameters
    ----------
    data : PathLike | Mapping[str, Any]
        A folder or a database: an export, OMOP, CLIF, MEDS or eICU. Or a dict of the frames
        `stays` and `events`.
    out : PathLike, optional
        Default: mapping.toml in the folder.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=20, layout="export", out="export")
    >>> result = icurisk.draft_mapping("export", out="draft.toml")
    >>> "[events]" in result["mapping"]
    True
    """

def features(data: Data, *, out: PathLike | None = None, predictors: str | Sequence[str] | None = None, categorical: str | Sequence[str] | None = None, confirm: str | Sequence[str] | None = None, set: str | None = None, hours: float | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Write the feature table.

    The result's table has a row for each eligible stay: ids, the outcome, then the features.
    Missing values stay missing. Imputation, scaling and selection are learnt, and belong inside
    the folds of whatever model comes next.

    Parameters
    ----------
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        A .csv or .parquet file.
    predictors : str | Sequence[str], optional
        A table's predictor columns.
    categorical : str | Sequence[str], optional
        Predictors whose numbers are categories.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    set : str, optional
        The feature set.
    hours : float, optional
        Hours of each stay that the features see.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=20, out="records")
    >>> icurisk.features("records/set-a", set="steinmeyer").table.columns[:3]
    ['stay_id', 'patient_id', 'died']
    """

def train(data: Data, *, out: PathLike | None = None, report: PathLike | bool | None = None, held_out: PathLike | None = None, model: str | None = None, formula: str | None = None, incomplete: Literal['indicator', 'drop', 'impute'] | None = None, harmful: str | Sequence[str] | None = None, predictors: str | Sequence[str] | None = None, categorical: str | Sequence[str] | None = None, confirm: str | Sequence[str] | None = None, set: str | None = None, hours: float | None = None, score: str | None = None, threshold: float | None = None, settings: Mapping[str, Any] | None = None, seed: int | None = None, split: Literal['folds', 'temporal', 'site', 'bootstrap'] | None = None, folds: int | None = None, repeats: int | None = None, fold_column: str | None = None, site: str | None = None, date: str | None = None, subgroups: str | Sequence[str] | None = None, incumbent: str | None = None, journal: bool | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Train a calibrated model.

    The model is `result.model`. `report` also validates the whole procedure on held-out stays.

    Parameters
    ----------
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        The model file to write.
    report : PathLike | bool, optional
        Also validate it on held-out stays, and write a report here. True keeps the report in
        memory.
    held_out : PathLike, optional
        Also write each held-out risk with its fold to this .csv or .parquet file. They are
        always in `result.held_out`.
    model : str, optional
        The model to train.
    formula : str, optional
        A regression's terms, such as 'rcs(age, 4) + s(lactate) + sex * ward'.
    incomplete : Literal['indicator', 'drop', 'impute'], optional
        A regression's missing values: indicator, drop (complete cases) or impute. Default:
        indicator.
    harmful : str | Sequence[str], optional
        A table's predictors with the direction that never lowers the risk.
    predictors : str | Sequence[str], optional
        A table's predictor columns.
    categorical : str | Sequence[str], optional
        Predictors whose numbers are categories.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    set : str, optional
        The feature set.
    hours : float, optional
        Hours of each stay that the features see.
    score : str, optional
        Column that holds the points of an existing score.
    threshold : float, optional
        Predict death from this risk up.
    settings : Mapping[str, Any], optional
        One model's settings, or a table of them under each model's name.
    seed : int, optional
        Seed of every random step. Default: 0.
    split : Literal['folds', 'temporal', 'site', 'bootstrap'], optional
        How to validate: folds, temporal, site or bootstrap. Default: folds.
    folds : int, optional
        Folds of cross-validation. Default: 5.
    repeats : int, optional
        Repeats of the folds, or bootstrap samples.
    fold_column : str, optional
        Column that holds each stay's fold.
    site : str, optional
        Column that holds the hospital or unit.
    date : str, optional
        Column that holds the ICU admission date.
    subgroups : str | Sequence[str], optional
        More columns to break results down by.
    incumbent : str, optional
        What is in use today: a score, such as saps2, or a column.
    journal : bool, optional
        Also write figures as PDF and 600 dpi PNG, and tables for a word processor.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data = "simulated/registry.csv"
    >>> icurisk.train(data, outcome="died", predictors=["Age", "GCS"], model="gam").model
    RiskModel('gam', trained on 400 stays of 'registry.csv')
    """

def compare(data: Data, *, out: PathLike | None = None, held_out: PathLike | None = None, classifiers: Mapping[str, Any] | None = None, models: str | Sequence[str] | None = None, formula: str | None = None, incomplete: Literal['indicator', 'drop', 'impute'] | None = None, predictors: str | Sequence[str] | None = None, categorical: str | Sequence[str] | None = None, confirm: str | Sequence[str] | None = None, set: str | None = None, hours: float | None = None, score: str | None = None, threshold: float | None = None, settings: Mapping[str, Any] | None = None, seed: int | None = None, split: Literal['folds', 'temporal', 'site', 'bootstrap'] | None = None, folds: int | None = None, repeats: int | None = None, fold_column: str | None = None, site: str | None = None, date: str | None = None, subgroups: str | Sequence[str] | None = None, incumbent: str | None = None, journal: bool | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Cross-validate several models on the same folds.

    The result's table has a row for each model, with each metric and its 95% interval.
    `result["differences"]` holds the paired differences.

    Parameters
    ----------
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        Folder for report.html and results.json.
    held_out : PathLike, optional
        Also write each held-out risk with its fold to this .csv or .parquet file. They are
        always in `result.held_out`.
    classifiers : Mapping[str, Any], optional
        Your own scikit-learn classifiers, by name.
    models : str | Sequence[str], optional
        The models to compare.
    formula : str, optional
        A regression's terms, such as 'rcs(age, 4) + s(lactate) + sex * ward'.
    incomplete : Literal['indicator', 'drop', 'impute'], optional
        A regression's missing values: indicator, drop (complete cases) or impute. Default:
        indicator.
    predictors : str | Sequence[str], optional
        A table's predictor columns.
    categorical : str | Sequence[str], optional
        Predictors whose numbers are categories.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    set : str, optional
        The feature set.
    hours : float, optional
        Hours of each stay that the features see.
    score : str, optional
        Column that holds the points of an existing score.
    threshold : float, optional
        Predict death from this risk up.
    settings : Mapping[str, Any], optional
        One model's settings, or a table of them under each model's name.
    seed : int, optional
        Seed of every random step. Default: 0.
    split : Literal['folds', 'temporal', 'site', 'bootstrap'], optional
        How to validate: folds, temporal, site or bootstrap. Default: folds.
    folds : int, optional
        Folds of cross-validation. Default: 5.
    repeats : int, optional
        Repeats of the folds, or bootstrap samples.
    fold_column : str, optional
        Column that holds each stay's fold.
    site : str, optional
        Column that holds the hospital or unit.
    date : str, optional
        Column that holds the ICU admission date.
    subgroups : str | Sequence[str], optional
        More columns to break results down by.
    incumbent : str, optional
        What is in use today: a score, such as saps2, or a column.
    journal : bool, optional
        Also write figures as PDF and 600 dpi PNG, and tables for a word processor.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> result = icurisk.compare(data, models=["logistic", "gam"], folds=2, repeats=1, **columns)
    >>> result.table.select("model", "auroc", "auroc_low", "auroc_high").shape
    (2, 4)
    """

def evaluate(data: Data, *, model: Model | None = None, out: PathLike | None = None, risk: str | None = None, risk_unit: Literal['fraction', 'percent'] | None = None, score: str | None = None, threshold: float | None = None, subgroups: str | Sequence[str] | None = None, incumbent: str | None = None, site: str | None = None, seed: int | None = None, at: float | None = None, date: str | None = None, period: Literal['auto', 'month', 'quarter', 'year'] | None = None, journal: bool | None = None, confirm: str | Sequence[str] | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Validate a model, or a column of risks or of points.

    `result["metrics"]["auroc"]` holds `estimate`, `low` and `high`, as does every other metric.

    Parameters
    ----------
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    model : Model, optional
        A model file. Or give risk= or score=. Or a `RiskModel`.
    out : PathLike, optional
        Folder for report.html and results.json.
    risk : str, optional
        Column that holds an existing risk.
    risk_unit : Literal['fraction', 'percent'], optional
        How the column of risks is written. Default: from 0 to 1.
    score : str, optional
        Column that holds the points of an existing score.
    threshold : float, optional
        Predict death from this risk up.
    subgroups : str | Sequence[str], optional
        More columns to break results down by.
    incumbent : str, optional
        What is in use today: a score, such as saps2, or a column.
    site : str, optional
        Column that holds the hospital or unit.
    seed : int, optional
        Seed of every random step. Default: 0.
    at : float, optional
        Give the risks at this hour of each stay.
    date : str, optional
        Column that holds the ICU admission date.
    period : Literal['auto', 'month', 'quarter', 'year'], optional
        month, quarter, year or auto. Default: auto.
    journal : bool, optional
        Also write figures as PDF and 600 dpi PNG, and tables for a word processor.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> truth = icurisk.simulate(stays=400, layout="table", out="simulated").table
    >>> result = icurisk.evaluate(truth, risk="true_risk", outcome="died")
    >>> auroc = result["metrics"]["auroc"]
    >>> 0.5 < auroc["low"] < auroc["estimate"] < auroc["high"]
    True
    """

def recalibrate(model: Model, data: Data, *, out: PathLike | None = None, report: PathLike | None = None, update: Literal['auto', 'intercept'] | None = None, at: float | None = None, threshold: float | None = None, folds: int | None = None, site: str | None = None, seed: int | None = None, confirm: str | Sequence[str] | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Fit a model's risks to local data.

    It updates the intercept, and the slope too if there are enough deaths. A model for any
    hour also gets an intercept for each of its other hours. The new model is `result.model`.

    Parameters
    ----------
    model : Model
        A model file. Or a `RiskModel`.
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        The model file to write.
    report : PathLike, optional
        Also write a report here.
    update : Literal['auto', 'intercept'], optional
        intercept, or auto: the slope too, where the deaths support it. Default: auto.
    at : float, optional
        Give the risks at this hour of each stay.
    threshold : float, optional
        Predict death from this risk up.
    folds : int, optional
        Folds of cross-validation. Default: 5.
    site : str, optional
        Column that holds the hospital or unit.
    seed : int, optional
        Seed of every random step. Default: 0.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, model="gam", **columns).model
    >>> _ = icurisk.simulate(stays=400, layout="table", seed=1, out="local")
    >>> local = icurisk.recalibrate(model, "local/registry.csv", update="intercept").model
    >>> len(local.recalibrations)
    1
    """

def predict(model: Model, data: Data, *, out: PathLike | None = None, at: float | None = None, every: float | None = None, threshold: float | None = None, confirm: str | Sequence[str] | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Give each stay its risk.

    A stay that is going on gets its risk as of its latest data, and one that has ended at the
    model's own hour, which is 48 by default. The column `hour` says which.

    The result's table has a row for every stay. A stay that cannot be scored has no risk, and the
    reason in its note. `RiskModel.predict` gives the table alone, and pandas for pandas.

    Parameters
    ----------
    model : Model
        A model file. Or a `RiskModel`.
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        A .csv or .parquet file.
    at : float, optional
        Give the risks at this hour of each stay.
    every : float, optional
        Give each stay a risk every H hours.
    threshold : float, optional
        Predict death from this risk up.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, model="gam", **columns).model
    >>> icurisk.predict(model, data).table.columns
    ['stay_id', 'risk', 'prediction', 'note']
    """

def explain(model: Model, data: Data, *, stay: str | int | None = None, out: PathLike | None = None, at: float | None = None, threshold: float | None = None, confirm: str | Sequence[str] | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Write a page on why one stay has its risk.

    It leads from the usual risk to the stay's own, in percentage points by organ system. The hour
    is the one that `predict` takes.

    Parameters
    ----------
    model : Model
        A model file. Or a `RiskModel`.
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    stay : str | int, optional
        The stay. Not needed where the data holds only one.
    out : PathLike, optional
        The page to write.
    at : float, optional
        Give the risks at this hour of each stay.
    threshold : float, optional
        Predict death from this risk up.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, model="gam", **columns).model
    >>> result = icurisk.explain(model, data, stay=1, out="stay.html")
    >>> 0 < result["risk"] < 1
    True
    """

def ward(model: Model, data: Data, *, out: PathLike | None = None, threshold: float | None = None, confirm: str | Sequence[str] | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Write a page of the stays that are now in the unit.

    Each has its latest risk, its course, the main reasons and the age of each feed, and opens its
    explanation. The page is for a silent trial. It is not a medical device.

    Parameters
    ----------
    model : Model
        A model file. Or a `RiskModel`.
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        The page to write.
    threshold : float, optional
        Predict death from this risk up.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=300, layout="export", out="past")
    >>> model = icurisk.train("past", settings={"effort": 0.05}).model
    >>> _ = icurisk.simulate(stays=5, layout="ward", seed=1, out="today")
    >>> len(icurisk.ward(model, "today", out="ward.html")["stays"])
    5
    """

def score(name: str, data: Data, *, out: PathLike | None = None, hours: float | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Compute a severity score, item by item.

    The result's table has `stay_id`, `score`, `risk` (from the published equation),
    `missing_items`, each item's points, and a `note` that gives the reason for an empty risk.

    Parameters
    ----------
    name : str
        One of: apache2, apache3, apache4, mpm2, mpm2-24h, oasis, saps1, saps2, saps3, sofa.
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        A .csv or .parquet file.
    hours : float, optional
        Hours of each stay that the features see.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=20, layout="table", out="simulated")
    >>> icurisk.score("saps2", "simulated/registry.csv").table.columns[:4]
    ['stay_id', 'score', 'risk', 'missing_items']
    """

def audit(data: Data, *, model: Model | None = None, out: PathLike | None = None, risk: str | None = None, risk_unit: Literal['fraction', 'percent'] | None = None, score: str | None = None, site: str | None = None, date: str | None = None, order: str | None = None, los: str | None = None, period: Literal['auto', 'month', 'quarter', 'year'] | None = None, against: Literal['auto', 'peers', 'model'] | None = None, false_alarms: float | None = None, unit_reports: bool | None = None, journal: bool | None = None, confirm: str | Sequence[str] | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Compare each site's deaths and ICU days with those expected.

    The risks come from a `model` of the first day, or from the column `risk`. The report has
    funnel plots, shrunken SMRs, resource use, and VLAD and CUSUM charts. The result's table has a
    row for each site.

    Parameters
    ----------
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    model : Model, optional
        A model of the first day, such as a score's. Or give risk=. Or a `RiskModel`.
    out : PathLike, optional
        Folder for report.html and results.json.
    risk : str, optional
        Column that holds an existing risk.
    risk_unit : Literal['fraction', 'percent'], optional
        How the column of risks is written. Default: from 0 to 1.
    score : str, optional
        Column that holds the points of an existing score.
    site : str, optional
        Column that holds the hospital or unit.
    date : str, optional
        Column that holds the ICU admission date.
    order : str, optional
        Column that orders the stays of one hospital admission.
    los : str, optional
        Column that holds the length of the ICU stay, in days.
    period : Literal['auto', 'month', 'quarter', 'year'], optional
        month, quarter, year or auto. Default: auto.
    against : Literal['auto', 'peers', 'model'], optional
        Judge sites against their peers or the model; auto is peers from 3 sites. Default: auto.
    false_alarms : float, optional
        A site's chance of a false CUSUM alarm. Default: 0.05.
    unit_reports : bool, optional
        Also write each site's own report, peers anonymous.
    journal : bool, optional
        Also write figures as PDF and 600 dpi PNG, and tables for a word processor.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> model = icurisk.train(data, outcome="died", model="saps2").model
    >>> result = icurisk.audit(data, model=model, site="site")
    >>> result.table["admissions"].sum()
    400
    """

def reproduce(paper: Literal['steinmeyer', 'papoila'], data: Data, *, out: PathLike | None = None, test_set: str | None = None, predictors: str | Sequence[str] | None = None, categorical: str | Sequence[str] | None = None, confirm: str | Sequence[str] | None = None, score: str | None = None, settings: Mapping[str, Any] | None = None, folds: int | None = None, repeats: int | None = None, seed: int | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Run a paper's protocol, and compare its published results with ours.

    Parameters
    ----------
    paper : Literal['steinmeyer', 'papoila']
        steinmeyer or papoila.
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        Folder for report.html and results.json.
    test_set : str, optional
        steinmeyer: the challenge set to test on. Default: c.
    predictors : str | Sequence[str], optional
        A table's predictor columns.
    categorical : str | Sequence[str], optional
        Predictors whose numbers are categories.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    score : str, optional
        Column that holds the points of an existing score.
    settings : Mapping[str, Any], optional
        One model's settings, or a table of them under each model's name.
    folds : int, optional
        Folds of cross-validation. Default: 5.
    repeats : int, optional
        Repeats of the folds, or bootstrap samples.
    seed : int, optional
        Seed of every random step. Default: 0.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> result = icurisk.reproduce("papoila", data, folds=2, repeats=1, **columns)
    >>> "gam" in result["models"]
    True
    """

def grid(data: Data, *, out: PathLike | None = None, grid: PathLike | Mapping[str, Any] | None = None, halving: bool = False, predictors: str | Sequence[str] | None = None, categorical: str | Sequence[str] | None = None, confirm: str | Sequence[str] | None = None, set: str | None = None, hours: float | None = None, settings: Mapping[str, Any] | None = None, seed: int | None = None, outcome: str | None = None, outcome_name: str | None = None, died: str | float | Sequence[str | float] | None = None, survived: str | float | Sequence[str | float] | None = None, missing: str | float | Sequence[str | float] | None = None, id: str | None = None, patient: str | None = None, admission: str | None = None, sheet: str | None = None, decimal: Literal['.', ','] | None = None, date_order: Literal['dmy', 'mdy', 'ymd'] | None = None, encoding: str | None = None, time_zone: str | None = None, cache: PathLike | None = None, jobs: int | None = None, variables: Mapping[str, Any] | None = None, stays: Mapping[str, Any] | None = None, events: Mapping[str, Any] | None = None, scheduler: str | None = None, spec: PathLike | Mapping[str, Any] | None = None) -> Result:
    """Search network settings, as Steinmeyer & Wiese did.

    `result["best"]` holds the winning `settings` for `train`, and the result's table has a row for
    each experiment. With `out`, a second call resumes the first.

    Parameters
    ----------
    data : Data
        Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database
        URL of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge
        sets. Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.
    out : PathLike, optional
        Folder for report.html and results.json.
    grid : PathLike | Mapping[str, Any], optional
        Your own grid. Default: the paper's. Or a dict.
    halving : bool
        Drop poor settings early, for a tenth of the work.
    predictors : str | Sequence[str], optional
        A table's predictor columns.
    categorical : str | Sequence[str], optional
        Predictors whose numbers are categories.
    confirm : str | Sequence[str], optional
        Inputs that are right despite a suspected leak, code or unit.
    set : str, optional
        The feature set.
    hours : float, optional
        Hours of each stay that the features see.
    settings : Mapping[str, Any], optional
        One model's settings, or a table of them under each model's name.
    seed : int, optional
        Seed of every random step. Default: 0.
    outcome : str, optional
        Column that holds the outcome.
    outcome_name : str, optional
        What reports call the outcome, such as 'death within 30 days'.
    died : str | float | Sequence[str | float], optional
        The outcome values that mean death, where it is unclear.
    survived : str | float | Sequence[str | float], optional
        The outcome values that mean survival, where there are several.
    missing : str | float | Sequence[str | float], optional
        Codes for unknown, such as -1,999: in any column, or in one.
    id : str, optional
        Column that identifies the stay. Default: a usual header.
    patient : str, optional
        Column that identifies the patient.
    admission : str, optional
        Column that identifies the hospital admission.
    sheet : str, optional
        The worksheet to read.
    decimal : Literal['.', ','], optional
        The decimal mark, where it is unclear.
    date_order : Literal['dmy', 'mdy', 'ymd'], optional
        Where dates leave it unclear.
    encoding : str, optional
        A text file's encoding, such as cp1252. Default: utf-8.
    time_zone : str, optional
        The zone of times without an offset, such as Europe/Berlin.
    cache : PathLike, optional
        Where extracted cohorts are kept.
    jobs : int, optional
        Cores to use. Default: all.
    variables : Mapping[str, Any], optional
        The variable and unit of each of your names.
    stays : Mapping[str, Any], optional
        The columns of an export's stays table.
    events : Mapping[str, Any], optional
        The columns of an export's events table.
    scheduler : str, optional
        Run on this Dask scheduler.
    spec : PathLike | Mapping[str, Any], optional
        Options, settings and the mapping of your names and units. Or the same as a dict.
        Keyword arguments override it.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        The data cannot be used as it is. Its subclass `UsageError` is for wrong options.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> small = {"sampling": ["none", "under"], "members": 1, "folds": 2, "repeats": 1}
    >>> icurisk.grid(data, grid=small, jobs=1, **columns).table.height
    4
    """
