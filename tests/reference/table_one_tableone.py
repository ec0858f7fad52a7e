"""Stores the answers of the Python package tableone on a simulated table. Needs `tableone`."""

import json
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).with_suffix(".json")


def table():
    draw = np.random.default_rng(16)
    died = draw.random(600) < 0.25
    lactate = draw.lognormal(0.5 + 0.4 * died, 0.6)
    lactate[draw.random(600) < 0.2] = np.nan
    ward = np.digitize(draw.normal(0.5 * died), (-0.8, 0, 0.9))
    return {
        "died": died.astype(int),
        "marker": lactate,
        "cancer": (draw.random(600) < 0.1 + 0.2 * died).astype(int),
        "ward": np.array(list("abcd"))[ward],
    }


if __name__ == "__main__":
    import pandas as pd
    from tableone import TableOne

    found = TableOne(
        pd.DataFrame(table()),
        categorical=["cancer", "ward"],
        nonnormal=["marker"],
        groupby="died",
        smd=True,
        decimals=8,
    )
    cells = found.tableone.droplevel(0, axis="columns")
    answers = {" ".join(name).strip(): row.astype(str).to_dict() for name, row in cells.iterrows()}
    ANSWERS.write_text(json.dumps(answers, indent=1) + "\n", encoding="utf-8")
