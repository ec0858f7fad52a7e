"""Write the registry tutorial's simulated export, as a German Excel would save it."""

from pathlib import Path

import numpy as np
import polars as pl

from icurisk.sources.cohort import ADMISSION_TYPES
from icurisk.sources.simulation import simulate_registry

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "tutorials" / "example"
DISEASES = {
    "none": "keine",
    "metastatic cancer": "Metastasen",
    "haematologic malignancy": "Leukämie",
    "AIDS": "AIDS",
}

registry, risks = simulate_registry(3000, seed=0)
# The sicker stay longer, and so do the patients of one hospital.
slow = (registry["site"] == "Hospital 05").to_numpy()
days = np.random.default_rng(1).lognormal(1.4 + 0.2 * np.log(risks) + 0.4 * slow, 0.8)
export = registry.select(
    pl.col("stay_id").alias("Fall"),
    pl.col("site").str.replace("Hospital", "Klinik").alias("Klinik"),
    pl.col("date").dt.strftime("%d.%m.%Y").alias("Aufnahme"),
    pl.col("Age").alias("Alter"),
    pl.col("admission_type").replace_strict(ADMISSION_TYPES, [1, 2, 3]).alias("Art"),
    pl.col("chronic_disease").replace_strict(DISEASES).alias("Vorerkrankung"),
    pl.col("MechVent").alias("Beatmet"),
    pl.col("HR").alias("Puls"),
    pl.col("SysABP").alias("RR syst"),
    pl.col("Temp").alias("Temp (°C)"),
    "GCS",
    (pl.col("PaO2_mmHg") / 7.50062).round(1).alias("PaO2 (kPa)"),
    (pl.col("FiO2") * 100).round().alias("FiO2 (%)"),
    (pl.col("BUN_mg_dl") / 2.8).round(1).alias("Harnstoff"),
    "K",
    "Na",
    "HCO3",
    pl.col("WBC").alias("Leukozyten"),
    (pl.col("Bilirubin_mg_dl") * 17.1).round().alias("Bilirubin (µmol/l)"),
    pl.col("Urine_ml").alias("Urin"),
    pl.Series("Liegetage", days.round(1)),
    pl.col("died").replace_strict({1: "ja", 0: "nein"}).alias("Verstorben"),
)
rows = export.write_csv(separator=";", decimal_comma=True).replace(",0;", ";")
(FOLDER / "export.csv").write_text(
    f"Simulierte Daten, keine echten Patienten\n\n{rows}", encoding="utf-8-sig"
)
