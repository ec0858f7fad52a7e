"""The chapters of the International Classification of Diseases, for ICD-9 and ICD-10 codes."""

from dataclasses import dataclass

import polars as pl

from icurisk.clinical.dictionary import load_data_file


@dataclass(frozen=True)
class _Ranges:
    icd9: tuple[str, str]
    icd10: tuple[str, str]


_RANGES = load_data_file("icurisk.clinical", "icd_chapters.toml", dict[str, _Ranges])

CHAPTERS = tuple(_RANGES)


def chapter_of(code: pl.Expr, icd_version: pl.Expr) -> pl.Expr:
    """Each code's position in `CHAPTERS`, or null. E and V mean other things in each version."""
    category = code.str.strip_chars().str.slice(0, 3).str.to_uppercase()

    def within(version: int, ends: tuple[str, str]) -> pl.Expr:
        return (icd_version == version) & category.is_between(pl.lit(ends[0]), pl.lit(ends[1]))

    chapter = pl.coalesce(
        pl.when(within(9, ranges.icd9) | within(10, ranges.icd10)).then(pl.lit(index, pl.UInt8))
        for index, ranges in enumerate(_RANGES.values())
    )
    return pl.when(category.str.contains(r"^[A-Z\d]\d[A-Z\d]$")).then(chapter)
