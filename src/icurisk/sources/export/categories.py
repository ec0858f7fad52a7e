"""The categories of an export's stays: sex, type of ICU and type of admission."""

import polars as pl

from icurisk.clinical.mimic_items import mimic_items
from icurisk.mapping import CodedColumn
from icurisk.sources.cohort import ADMISSION_TYPES, ICU_TYPES
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.columns import read_levels
from icurisk.sources.table.outcomes import read_sex

CATEGORIES: dict[CodedColumn, tuple[str, ...]] = {
    "sex": ("female", "male"),
    "icu_type": ICU_TYPES,
    "admission_type": ADMISSION_TYPES,
}

_NEITHER = ("u", "unk", "unknown", "o", "other", "x", "d", "diverse", "-")


def read_category(role: CodedColumn, cells: Cells) -> pl.Series:
    """Our names for the categories. An ICU of no type that we know keeps its own."""
    ours = _recognised(role, cells)
    if role == "icu_type":
        return ours.fill_null(cells.labels())
    cells.fault(
        _unknown(ours, cells),
        f"is none of: {', '.join(CATEGORIES[role])}. Say what each code is under [stays] in the "
        f'mapping, such as codes.{role} = {{ 1 = "{CATEGORIES[role][0]}" }}.',
    )
    return ours


def unknown_labels(role: CodedColumn, cells: Cells) -> list[str]:
    return sorted(cells.labels().filter(_unknown(_recognised(role, cells), cells)).unique())


def _unknown(ours: pl.Series, cells: Cells) -> pl.Series:
    return ours.is_null() & ~cells.labels().str.to_lowercase().is_in(_NEITHER).fill_null(True)


def _recognised(role: CodedColumn, cells: Cells) -> pl.Series:
    if role == "sex":
        return read_sex(cells)
    if role == "icu_type":
        return cells.translated(mimic_items().stays.icu_types | {name: name for name in ICU_TYPES})
    return read_levels(cells, "AdmissionType")
