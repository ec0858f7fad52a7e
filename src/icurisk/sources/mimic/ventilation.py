"""Whether a ventilator's settings mean invasive ventilation, by what is charted of the airway."""

import polars as pl

from icurisk.clinical.mimic_items import mimic_items

AIRWAYS = ("controlled mode", "mask", "tube")
"""Of several that are charted at one time, the last listed is believed."""
STANDBY = "standby"

_MASK_HOLDS_HOURS = 4.0


def by_airway(signs: pl.DataFrame) -> pl.DataFrame:
    """The `MechVent` and `CPAP` events. Settings count as `CPAP` while a mask is in use."""
    name = pl.col("variable").cast(pl.String)
    grace = mimic_items().grace_minutes / 60
    airway = name.replace("CPAP", "mask").cast(pl.Enum(AIRWAYS), strict=False)
    airways = (
        signs.select("stay", noted=pl.col("hours") - grace, airway=airway)
        .drop_nulls()
        .sort("noted", "airway")
    )
    settings = (
        signs.filter(name == "MechVent")
        .join(signs.filter(name == STANDBY), on=["stay", "hours"], how="anti")
        .sort("hours", "stay")
        .join_asof(
            airways,
            left_on="hours",
            right_on="noted",
            by="stay",
            tolerance=_MASK_HOLDS_HOURS + grace,
            check_sortedness=False,
        )
    )
    support = pl.when(pl.col("airway") == "mask").then(pl.lit("CPAP")).otherwise(name)
    settings = settings.with_columns(variable=support.cast(signs.schema["variable"]))
    return pl.concat([settings.select(signs.columns), signs.filter(name == "CPAP")])
