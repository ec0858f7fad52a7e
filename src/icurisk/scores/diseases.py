"""SAPS II's chronic diseases, from diagnosis codes."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import load_data_file
from icurisk.scores.measurements import level_codes


def chronic_disease(diagnoses: pl.DataFrame, stays: int) -> Floats:
    """The position of each stay's most severe disease among the levels of `ChronicDisease`."""
    lists = load_data_file(
        "icurisk.scores", "chronic_diseases.toml", dict[str, dict[int, list[str]]]
    )
    codes = diagnoses.select("code", "icd_version").unique()
    worst = np.zeros(stays)
    for level, by_version in zip(
        level_codes("ChronicDisease", pl.Series(list(lists))), lists.values(), strict=True
    ):
        listed = codes.filter(
            pl.any_horizontal(
                (pl.col("icd_version") == version) & _covers(span)
                for version, spans in by_version.items()
                for span in spans
            )
        )
        ill = diagnoses.join(listed, on=codes.columns, how="semi")["stay"].to_numpy()
        worst[ill] = np.maximum(worst[ill], level)
    return worst


def _covers(span: str) -> pl.Expr:
    first, _, last = span.partition("-")
    start = pl.col("code").str.to_uppercase().str.head(len(first)).str.pad_end(len(first), "0")
    return start.is_between(pl.lit(first), pl.lit(last or first))
