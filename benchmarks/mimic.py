"""Gzipped MIMIC-III to the feature table, against chunked pandas merely reading and filtering it.

`python -m benchmarks mimic` runs at a tenth of full size, and `mimic:full` at full size, which
needs 5 GB of disk. `mimic:SIZE:FOLDER` makes the files in FOLDER once, and then reuses them.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.mimic_copies import FULL_SIZE, write_copies
from benchmarks.timing import process

COPIES = {"fiftieth": round(FULL_SIZE / 50), "tenth": round(FULL_SIZE / 10), "full": FULL_SIZE}

_FEATURES = """
import sys, icurisk
data, cache, name, out = sys.argv[1:]
print(icurisk.features(data, cache=cache, set=name, out=out).table.height)
"""


def run(size="tenth", folder=None):
    with TemporaryDirectory() as scratch:
        data = Path(folder or Path(scratch, "mimic"))
        if not data.exists():
            write_copies(Path(os.environ["ICURISK_DATA"], "mimic-iii-demo"), data, COPIES[size])
        _, peer, peer_memory = process("-m", __name__, data)
        rows = []
        for name, start in (("rich", "raw"), ("steinmeyer", "raw"), ("rich", "cached")):
            out = Path(scratch, f"{name}.parquet")
            stays, time, memory = process("-c", _FEATURES, data, Path(scratch, name), name, out)
            rows.append(
                {
                    "case": f"{size} size, {start} to {name} features of {int(stays):,} stays",
                    "icurisk (s)": time,
                    "icurisk, peak (MB)": memory,
                    "pandas, only reading and filtering (s)": peer,
                    "pandas, peak (MB)": peer_memory,
                    "ratio": peer / time,
                }
            )
    return rows


def read_with_pandas(folder):
    """The fewest columns of the same event tables. Times stay text, and nothing is joined."""
    import pandas as pd

    from icurisk.clinical.mimic_items import mimic_items, variable_by_item

    items = mimic_items()
    charted = [item for _, _, ids in items.charted() for item in ids]
    charted += [
        *variable_by_item(items.gcs),
        *(item for sign in items.signs for item in sign.items),
    ]
    tables = {
        "CHARTEVENTS": (["ICUSTAY_ID", "CHARTTIME", "VALUENUM"], charted),
        "LABEVENTS": (["SUBJECT_ID", "CHARTTIME", "VALUENUM"], variable_by_item(items.labs)),
        "OUTPUTEVENTS": (["ICUSTAY_ID", "CHARTTIME", "VALUE"], variable_by_item(items.outputs)),
        "INPUTEVENTS_CV": (["ICUSTAY_ID", "CHARTTIME", "RATE"], variable_by_item(items.infusions)),
        "INPUTEVENTS_MV": (["ICUSTAY_ID", "STARTTIME", "RATE"], variable_by_item(items.infusions)),
    }
    kept = []
    for table, (columns, wanted) in tables.items():
        path = Path(folder, f"{table}.csv.gz")
        chunks = pd.read_csv(path, usecols=["ITEMID", *columns], chunksize=1_000_000)
        kept += [chunk[chunk["ITEMID"].isin(list(wanted))] for chunk in chunks]
    return kept


if __name__ == "__main__":
    read_with_pandas(sys.argv[1])
