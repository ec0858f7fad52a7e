"""Small exports with clock times, whose stays may be going on."""

from datetime import datetime, timedelta

import polars as pl

NOW = datetime(2024, 6, 30, 6)
WELL = {
    "HR": (80, "/min"),
    "NIMAP": (80, "mmHg"),
    "GCS": (15, "points"),
    "Urine": (120, "mL"),
    "Lactate": (1.2, "mmol/L"),
    "BUN": (18, "mg/dL"),
}


def stay(name, hours, *, ended=False, charted=None, died=None, ago=0, without=(), changes=()):
    """In the unit for `hours`, until `ago` hours before `NOW`, and charted every hour.

    `changes` are (hour, variable, value), from which on the variable has that value.
    """
    start = NOW - timedelta(hours=hours + ago)
    row = {
        "stay_id": name,
        "admitted_at": start,
        "discharged_at": start + timedelta(hours=hours) if ended else None,
        "age": 64,
        "sex": "male",
        "died": died,
    }
    events = [
        {
            "stay_id": name,
            "time": start + timedelta(hours=hour),
            "variable": variable,
            "value": float([usual, *(v for h, n, v in changes if n == variable and h <= hour)][-1]),
            "unit": unit,
        }
        for hour in range(1, int(hours if charted is None else charted) + 1)
        for variable, (usual, unit) in WELL.items()
        if variable not in without
    ]
    return row, events


def export(*stays, drop=()):
    kinds = {"discharged_at": pl.Datetime("us"), "died": pl.Int8}
    table = pl.DataFrame([row for row, _ in stays], schema_overrides=kinds)
    events = pl.DataFrame([event for _, own in stays for event in own])
    return {"stays": table.drop(drop), "events": events}


EXPORTED = {"stays": {"exported_at": f"{NOW:%Y-%m-%d %H:%M}"}}
