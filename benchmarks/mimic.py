"""Gzipped MIMIC-III to the feature table, against DuckDB merely reading and filtering it.

`python -m benchmarks mimic` runs at a tenth of full size, and `mimic:full` at full size, which
needs 5 GB of disk. `mimic:SIZE:FOLDER` makes the files in FOLDER once, and then reuses them.
"""

import os
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import process

SHARES = {"fiftieth": 1 / 50, "tenth": 1 / 10, "full": 1}

_ITEMS = "src/icurisk/clinical/mimic.toml"
_FEATURES = """
import sys, icurisk
data, cache, name, out = sys.argv[1:]
print(icurisk.features(data, cache=cache, set=name, out=out).table.height)
"""


def run(size="tenth", folder=None):
    # Imported here, so that the peer's process does not load Polars.
    from benchmarks.mimic_copies import FULL_SIZE, write_copies

    with TemporaryDirectory() as scratch:
        data = Path(folder or Path(scratch, "mimic"))
        if not data.exists():
            write_copies(
                Path(os.environ["ICURISK_DATA"], "mimic-iii-demo"),
                data,
                round(FULL_SIZE * SHARES[size]),
            )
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
                    "DuckDB, only reading and filtering (s)": peer,
                    "DuckDB, peak (MB)": peer_memory,
                    "ratio": peer / time,
                }
            )
    return rows


def read_with_duckdb(folder):
    """The fewest columns of the two largest tables. Times stay text, and nothing is joined."""
    import duckdb

    items = tomllib.loads(Path(__file__).parents[1].joinpath(_ITEMS).read_text("utf-8"))
    charted = ", ".join(map(str, numbers_in([items[key] for key in ("chart", "gcs", "signs")])))
    duckdb.execute("SET enable_progress_bar = false")
    for table, key, wanted in (
        ("CHARTEVENTS", "ICUSTAY_ID", charted),
        ("LABEVENTS", "SUBJECT_ID", ", ".join(map(str, numbers_in(items["labs"])))),
    ):
        # Its sniffer misses the quotes, which begin far down the file.
        duckdb.execute(
            f"CREATE TABLE {table} AS SELECT {key}, ITEMID, CHARTTIME, VALUENUM "
            f"FROM read_csv(?, quote = '\"', escape = '\"', all_varchar = true) "
            f"WHERE CAST(ITEMID AS INTEGER) IN ({wanted})",
            [str(Path(folder, f"{table}.csv.gz"))],
        )


def numbers_in(part):
    if isinstance(part, dict | list):
        return [
            n
            for each in (part.values() if isinstance(part, dict) else part)
            for n in numbers_in(each)
        ]
    return [part] if isinstance(part, int) else []


if __name__ == "__main__":
    read_with_duckdb(sys.argv[1])
