"""A simulated ICU registry: a row a stay, with the worst SAPS II items of the first day."""

from collections.abc import Callable

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.sources.simulation.patients import as_date, draw_admissions
from icurisk.sources.simulation.physiology import Physiology

# One site has twice the odds of death, so that a funnel plot has something to find.
_SITE_EFFECTS = np.where(np.arange(12) == 2, np.log(2), 0.0)
# Whether the highest or the lowest value is the worst, of how many, and the panel that it needs.
_ITEMS: dict[str, tuple[Callable[..., Floats], int, str]] = {
    "HR": (np.max, 6, "pulse"),
    "SysABP": (np.min, 6, "pulse"),
    "Temp": (np.max, 6, "temperature"),
    "GCS": (np.min, 1, "consciousness"),
    "PaO2": (np.min, 2, "ventilator"),
    "FiO2": (np.max, 1, "ventilator"),
    "BUN": (np.max, 2, "chemistry"),
    "K": (np.max, 2, "chemistry"),
    "Na": (np.min, 2, "chemistry"),
    "HCO3": (np.min, 2, "chemistry"),
    "WBC": (np.max, 2, "blood_count"),
    "Bilirubin": (np.max, 1, "liver"),
    "Urine": (np.sum, 18, "urine"),
}
# Where hospitals differ in the unit, the header must state it.
_HEADERS = {
    "PaO2": "PaO2_mmHg",
    "BUN": "BUN_mg_dl",
    "Bilirubin": "Bilirubin_mg_dl",
    "Urine": "Urine_ml",
}


def simulate_registry(stays: int, seed: int = 0) -> tuple[pl.DataFrame, Floats]:
    """The table, with headers that `score` recognises, and each stay's true risk."""
    rng = np.random.default_rng(seed)
    rows = np.arange(stays)
    drawn = draw_admissions(rows, _SITE_EFFECTS, rng).sort("first_minute", maintain_order=True)
    # A few worst values say less than whole series do. With severity stretched so, SAPS II has
    # the AUROC (0.79) and the overshoot (0.6 deaths for each expected) that it has on modern data.
    body = Physiology(1.7 * drawn["severity"].to_numpy() - 0.4, drawn["trend"].to_numpy(), rng)
    items = []
    for name, (worst, count, panel) in _ITEMS.items():
        values = [body.measure(name, rows, rng.uniform(0, 24, stays)) for _ in range(count)]
        known = np.where(body.has_panel[panel], worst(values, axis=0), np.nan)
        items.append(pl.Series(_HEADERS.get(name, name), known, nan_to_null=True))
    table = drawn.select(
        (pl.int_range(stays) + 1).alias("stay_id"),
        "site",
        as_date(pl.col("first_minute")).dt.date().alias("date"),
        pl.col("age").floor().clip(lower_bound=18).cast(pl.Int64).alias("Age"),
        "sex",
        "admission_type",
        "chronic_disease",
        pl.Series("MechVent", body.has_panel["ventilator"] * 1),
        *items,
        pl.col("died").cast(pl.Int64),
    )
    return table, drawn["risk"].to_numpy()
