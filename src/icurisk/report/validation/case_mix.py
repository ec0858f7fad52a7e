"""The sections on dataset shift and sample size."""

from collections.abc import Iterator, Mapping

from icurisk.clinical.dictionary import variables
from icurisk.errors import counted
from icurisk.feature_sets.flow import Flow
from icurisk.models.checks.profile import Summary
from icurisk.models.checks.shift import Shift, VariableShift
from icurisk.report.page import Block, Cell, Section, Table, Text
from icurisk.validation.statistics.sample_size import SampleSize

_SHOWN = 20
_MOST_LEVELS = 12
_CRITERIA = {
    "shrinkage": "The expected shrinkage factor is at least 0.9",
    "optimism": "Apparent R² is too high by no more than 0.05",
    "death_rate": "The death rate is known to within 5 percentage points",
    "observed_expected": "The interval of observed / expected is no wider than 0.2",
    "calibration_slope": "The interval of the calibration slope is no wider than 0.2",
    "auroc": "The interval of the AUROC is no wider than 0.1",
}


def shift_section(shift: Shift, flow: Flow) -> Section:
    def prominence(row: VariableShift) -> tuple[bool, bool, float]:
        size = abs(row["standardised_difference"] or 0)
        return "absent" not in row["flags"], not row["flags"], -size

    rows = []
    for row in sorted(shift["variables"], key=prominence):
        training, here = row["training"], row["here"]
        was, now = training.get("levels", {}), here.get("levels", {})
        levels = {level: abs(now.get(level, 0) - was.get(level, 0)) for level in was | now}
        name = _label(row["variable"], flow)
        lines = zip(*(_lines(name, each, levels) for each in (training, here)), strict=True)
        for index, ((label, before), (_, after)) in enumerate(lines):
            once = {
                "Standardised difference": Cell(row["standardised_difference"], ".2f"),
                "Missing in training": _missing(training),
                "Missing here": _missing(here),
                "Note": _note(row),
            }
            once = once if index == 0 else dict.fromkeys(once, "")
            rows.append({"Variable": label, "In training": before, "Here": after, **once})
    caption = (
        "Means or shares, the most changed first. A standardised difference above 0.2 usually "
        "counts as a shift; for a category it is that of its most changed level."
    )
    no_shift = "No variable is absent here, or charted very differently from training."
    blocks: list[Block] = [
        Text(" ".join(shift["sentences"]) or no_shift),
        Table("shift", caption, rows, shown=_SHOWN),
    ]
    return Section("Differences from the training data", blocks)


def sample_size_section(size: SampleSize) -> Section:
    rows = [
        {"Criterion": _CRITERIA[name], "Stays needed": needed, "Met": size["stays"] >= needed}
        for name, needed in size["criteria"].items()
    ]
    caption = "Riley's criteria for validating a prediction model."
    if size["purpose"] == "development":
        caption = (
            f"Riley's criteria for {counted(size['parameters'], 'candidate parameter')} and a "
            f"Cox-Snell R² of {size['r_squared']:.2f}. They are made for unpenalised regression, "
            "and count no splines, bands or interactions, so for other models they are only a "
            "guide: the held-out calibration slope shows the real overfitting."
        )
    return Section("Sample size", [Text(size_sentence(size)), Table("sample-size", caption, rows)])


def size_sentence(size: SampleSize) -> str:
    verb = "develop" if size["purpose"] == "development" else "validate"
    return (
        f"By Riley's criteria it takes {size['needed']:,} stays to {verb} such a model, and there "
        f"were {'' if size['enough'] else 'only '}{size['stays']:,}."
    )


def _label(name: str, flow: Flow) -> str:
    """A table's columns are in the user's own units, whatever they are called."""
    known = variables().get(name) if flow["time_series"] else None
    return f"{name} ({known.unit})" if known and known.unit not in ("", name) else name


def _lines(name: str, summary: Summary, levels: Mapping[str, float]) -> Iterator[tuple[str, Cell]]:
    """Label, and mean or share: one line for a number, and one a level, by its change."""
    if not levels:
        yield name, _rounded(summary.get("mean"))
    for level in sorted(levels, key=lambda level: -levels[level])[:_MOST_LEVELS]:
        yield f"{name}: {level}", Cell(summary.get("levels", {}).get(level, 0.0), ".1%")


def _rounded(value: float | None) -> Cell:
    size = abs(value or 0)
    return Cell(value, ",.0f" if size >= 1000 else ".1f" if size >= 10 else ".2f")


def _missing(summary: Summary) -> Cell:
    return Cell(1.0 - summary["measured"], ".0%")


def _note(row: VariableShift) -> str:
    note = ", ".join(row["flags"])
    if {"charted less", "charted more"}.intersection(row["flags"]):
        note += (
            f" ({row['here']['readings']:g} readings a stay, from {row['training']['readings']:g})"
        )
    return note
