"""The one check of data against a model, for the whole batch and for each site.

It can stop a run, or name a site whose inputs are lacking. It never changes a value.
"""

from collections.abc import Iterator
from typing import NamedTuple

from icurisk.errors import InputError, counted, listing
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import Dataset
from icurisk.findings import Finding
from icurisk.models.checks.input_faults import (
    Input,
    find_fault,
    most_common,
    trained_quantiles,
)
from icurisk.models.checks.profile import partners_of, stay_values
from icurisk.models.checks.shift import shift_findings, simulation_findings
from icurisk.models.checks.site_gaps import lacking_sentence, site_rows, sites_lacking_inputs
from icurisk.models.usual_values import lacking_usual
from icurisk.sources.names import confirm_flag, named
from icurisk.spec import ReadingOptions
lazy from icurisk.models.risk_model import RiskModel

_MOST_FAULTS = 8
_NEARLY_ALL, _MANY_STAYS, _A_FEED = 0.8, 20, 1 / 3


class DataCheck(NamedTuple):
    findings: list[Finding]
    """What to know before relying on the risks."""
    unfit_sites: dict[str, str]
    """The sites whose risks cannot be compared with the others', each with the reason."""


def check_data(model: RiskModel, data: Dataset, options: ReadingOptions) -> DataCheck:
    """Stop where a unit or a coding has changed. `data` is as `model.dataset` gives it."""
    found = stay_values(data)
    partners = partners_of(data, found, model.profile.case_mix)
    inputs = [
        Input(name, trained, trained_quantiles(model, name), found.values[name], partners)
        for name, trained in model.profile.case_mix.items()
        if name in found.values
    ]
    sites = site_rows(data.stays)
    confirmed = named(*options.confirm)
    stops = {
        each.name: fault
        for each in inputs
        if not confirmed(each.name) and (fault := find_fault(model, data, each, sites))
    }
    for each in _empty_inputs(model, data, inputs):
        if not confirmed(each.name):
            usual = each.trained["measured"]
            stops[each.name] = f"it is empty, but {usual:.0%} of the training stays had it."
    if stops:
        raise InputError(_refusal(data.cohort.name, stops, options))
    unfit = sites_lacking_inputs(data, _trained_shares(model, options), found)
    findings = [
        *simulation_findings(model, data),
        *data.features.remarks,
        *shift_findings(model, data, found),
        *_counted_findings(model, data),
    ]
    if unfit:
        findings.append(Finding("unfit_sites", lacking_sentence(unfit)))
    return DataCheck(findings, unfit)


def _empty_inputs(model: RiskModel, data: Dataset, inputs: list[Input]) -> list[Input]:
    """Those that nearly all training stays had and none has here, where that spoils the risks.

    A model of events takes a test that nobody ordered for a sign of health. It bears the loss of a
    few variables, but not of a whole feed. The model for any hour has learnt to do without.
    """
    if len(data.rows) < _MANY_STAYS or model.any_hour or model.score is not None:
        return []
    usual = [each for each in inputs if each.trained["measured"] >= _NEARLY_ALL]
    empty = [each for each in usual if not each.values.count() and each.name not in data.unseen]
    if model.feature_set == "table":
        return empty
    events = sum("readings" in each.trained for each in usual)
    lost = [each for each in empty if "readings" in each.trained]
    return lost if len(lost) > _A_FEED * events else []


def _refusal(source: str, faults: dict[str, str], options: ReadingOptions) -> str:
    lines = [f"- '{name}': {fault}" for name, fault in faults.items()][:_MOST_FAULTS]
    return "\n".join(
        [
            f"{source} does not fit the model.",
            *lines,
            "Correct the data, or its stated unit. If it is right as it is, give "
            f"{confirm_flag(*options.confirm, *faults)}.",
        ]
    )


def _trained_shares(model: RiskModel, options: ReadingOptions) -> dict[str, float]:
    """The share of training stays that had each input, apart from those that are confirmed."""
    columns = zip(model.columns, model.profile.missing.tolist(), strict=True)
    shares = {column.variable: 1 - missing for column, missing in columns}
    if not FEATURE_SETS[model.feature_set].day_one:
        shares = {name: each["measured"] for name, each in model.profile.case_mix.items()}
    return {name: share for name, share in shares.items() if not named(*options.confirm)(name)}


def _counted_findings(model: RiskModel, data: Dataset) -> Iterator[Finding]:
    for name, levels in data.new_levels.items():
        if count := levels.count():
            yield Finding(
                "new_levels",
                f"In '{name}', {counted(count, 'stay')} had a category new to the model, "
                f"treated as missing: {most_common(levels)}.",
            )
    counts = {name: int(rows.sum()) for name, rows in lacking_usual(model, data).items()}
    if counts:
        stays = listing(f"{name} ({count:,})" for name, count in counts.items())
        yield Finding(
            "usual_values",
            "Some stays lack an input that nearly all training stays had, and get the risk of its "
            f"usual value: {stays}.",
        )
